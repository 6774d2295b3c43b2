"""Find the GPUs on which the installed PyTorch really runs."""

import ctypes
import logging
import subprocess
import sys
from collections.abc import Iterator

from pedcc.errors import Misconfigured, Unavailable

log = logging.getLogger(__name__)

PROBE = [sys.executable, "-P", "-m", "pedcc.ml.encoders.gpu_probe"]
PROBE_SECONDS = 120


class GpuFailed(Unavailable):
    """Only a new process can use the GPU again."""


def usable_gpus(device: str) -> Iterator[int]:
    """Their numbers, each probed when it is asked for. `device` is auto, cpu or cuda; cuda insists on one."""
    if device == "cpu":
        return
    index, count, problems = 0, int(has_driver()), []
    while index < count:
        listed, problem = _probe(index)
        if problem:
            problems.append(f"GPU {index}: {problem}")
            log.warning("PyTorch cannot use %s", problems[-1])
        else:
            yield index
        index, count = index + 1, max(count, listed)
    if len(problems) < count:
        return
    if device == "cuda":
        cause = " ".join(problems) or "No NVIDIA driver is installed."
        raise Misconfigured(f"PEDCC_DEVICE is cuda, but PyTorch finds no usable GPU. {cause}")
    if problems:
        log.warning("No GPU is usable, so the CPU does the work. PEDCC_DEVICE=cpu skips this check.")


def has_driver() -> bool:
    """Without one, there is no reason to spend seconds on loading torch."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _probe(index: int) -> tuple[int, str | None]:
    """How many GPUs PyTorch lists, and what is wrong with this one."""
    try:
        run = subprocess.run([*PROBE, str(index)], stdin=subprocess.DEVNULL, capture_output=True, timeout=PROBE_SECONDS)
    except subprocess.TimeoutExpired as late:
        return _listed(late.stdout), f"It gave no answer in {PROBE_SECONDS} seconds."
    if run.returncode == 0:
        return _listed(run.stdout), None
    last_words = run.stderr.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
    return _listed(run.stdout), f"{last_words or f'The check ended with status {run.returncode}'}."


def _listed(output: bytes | None) -> int:
    return next((int(line) for line in (output or b"").splitlines() if line.isdigit()), 0)
