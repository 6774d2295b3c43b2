"""What cores this process has. OpenVINO and torch count the host's, whatever a container allows."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    """The cores that it may run on, or its CPU quota rounded up, whichever is less."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *(math.ceil(quota) for folder in _cgroups(root) if (quota := _quota(folder)))])


def has_vnni(root: Path = Path("/")) -> bool:
    """Without these instructions, OpenVINO's int8 overflows, and is slower than float."""
    with suppress(OSError):
        return not {"avx_vnni", "avx512_vnni"}.isdisjoint((root / "proc/cpuinfo").read_text().split())
    return False


def _cgroups(root: Path) -> Iterator[Path]:
    """This process's CPU cgroup and all above it, since each may set a quota and a container sees only some."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
                yield from (mount / part for part in (group, *group.parents))


def _quota(folder: Path) -> float | None:
    """In cores. Version 2 of cgroups has one file and writes no limit as "max"; version 1 has two, and writes -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError):
            quota, period = " ".join((folder / name).read_text() for name in names).split()
            return int(quota) / int(period) if quota.isdigit() else None
    return None
