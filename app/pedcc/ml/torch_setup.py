"""PyTorch's settings for a whole process."""

import torch


def limit_threads(most: int) -> None:
    """Never raise the count: torch's own leaves out hyperthreads, which would slow it."""
    torch.set_num_threads(min(most, torch.get_num_threads()))
