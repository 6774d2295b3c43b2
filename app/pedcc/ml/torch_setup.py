"""PyTorch's settings for a whole process."""

import gc

import torch

from pedcc.memory import trim_heaps


def limit_threads(most: int) -> None:
    """Never raise the count: torch's own leaves out hyperthreads, which would slow it."""
    torch.set_num_threads(min(most, torch.get_num_threads()))


def release_memory() -> None:
    """Hand back what a training has freed. glibc and PyTorch's GPU allocator would both keep it."""
    gc.collect()
    torch.cuda.empty_cache()
    trim_heaps()
