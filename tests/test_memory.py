import platform

import psutil
import pytest

from pedcc.memory import trim_heaps


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's heaps are trimmed")
def test_what_is_freed_between_blocks_in_use_goes_back_to_the_system():
    blocks = [b"x" * (50_000 + n % 2) for n in range(4000)]
    del blocks[::2]
    held = psutil.Process().memory_info().rss
    trim_heaps()
    assert held - psutil.Process().memory_info().rss > 50e6
