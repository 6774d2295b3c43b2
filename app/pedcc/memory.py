"""Hand freed memory back to the system."""

import ctypes

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


def trim_heaps() -> None:
    """glibc keeps a heap for each busy thread, and each stays as large as the most that it ever held."""
    if _TRIM:
        _TRIM(0)
