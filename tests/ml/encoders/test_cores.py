import os

import pytest

from pedcc.ml.encoders.cores import has_vnni, usable_cores
from pedcc.ml.encoders.spec import ENCODERS
from pedcc.services.backend import encoders_for
from pedcc.settings import Settings

V1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n"


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        (None, {}, 16),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 16),
        ("0::/\n", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/\n", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "6400000 100000\n"}, 16),
        ("0::/pod/box\n", {"pod/cpu.max": "200000 50000\n", "pod/box/cpu.max": "800000 100000\n"}, 4),
        ("0::/pod/box\n", {"pod/other/cpu.max": "100000 100000\n"}, 16),
        (V1, {"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        (V1, {"cpu/docker/abc/cpu.cfs_quota_us": "50000\n", "cpu/docker/abc/cpu.cfs_period_us": "10000\n"}, 5),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
    ],
)
def test_the_tightest_of_the_quotas_and_the_affinity_counts(tmp_path, monkeypatch, groups, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    written = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (written | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores


def test_the_setting_sizes_the_engines():
    encoders = encoders_for(Settings(threads=1, device="cpu"), bulk=True)
    assert encoders.get(None).concurrency == 1
    assert encoders.get(ENCODERS["fast"]).concurrency == 2  # one stream, and an image waiting for it


@pytest.mark.parametrize(("flags", "found"), [("avx2 avx512f", False), ("avx2 avx_vnni", True), ("avx512_vnni", True)])
def test_vnni_is_found_in_either_width(tmp_path, flags, found):
    assert not has_vnni(tmp_path)
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/cpuinfo").write_text(f"processor\t: 0\nflags\t\t: fpu {flags}\n")
    assert has_vnni(tmp_path) == found
