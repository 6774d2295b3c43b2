"""PyTorch's settings for a whole process."""

import ctypes
import gc

import torch


def limit_threads(most: int) -> None:
    """Never raise the count: torch's own leaves out hyperthreads, which would slow it."""
    torch.set_num_threads(min(most, torch.get_num_threads()))


def release_memory() -> None:
    """Hand back what a training has freed. glibc and PyTorch's GPU allocator would both keep it."""
    gc.collect()
    torch.cuda.empty_cache()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
