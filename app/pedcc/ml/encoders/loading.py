"""Load each encoder once, on the best engine for this machine."""

import ctypes
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from pedcc.errors import Misconfigured
from pedcc.ml.encoders.engine import Engine, NoEngine
from pedcc.ml.encoders.openvino_engine import checked_engine
from pedcc.ml.encoders.spec import ENCODERS, EncoderSpec, spec_to_json
from pedcc.ml.encoders.weights import describe_folder, locate_weights

log = logging.getLogger(__name__)

RECIPE = 3  # raise it when the compiler's output changes, so that caches are rebuilt


class Encoders:
    def __init__(
        self,
        cache: Path,
        default: str | None = None,
        *,
        folder: Path | None = None,
        device: str = "auto",
        bulk: bool = False,
    ) -> None:
        """`folder` holds a local encoder, the default unless one is named. `device` is auto, cpu or cuda.

        With `bulk`, only throughput counts, not the latency of one image.
        """
        self.default = describe_folder(folder) if folder and not default else ENCODERS[default or "balanced"]
        self.device = "cuda" if device != "cpu" and cuda_devices() else "cpu"
        if device == "cuda" and self.device != "cuda":
            raise Misconfigured("The device is set to cuda, but PyTorch finds no usable GPU.")
        self._cache = cache
        self._bulk = bulk
        self._folder = folder
        self._engines: dict[EncoderSpec, Engine] = {}
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Download and compile the default encoder, without loading it."""
        if self.default and self.device == "cpu":
            self._compiled(self.default)
        elif self.default:
            locate_weights(self.default, self._folder)

    def engine(self, spec: EncoderSpec | None) -> Engine:
        if spec is None:
            return NoEngine()
        if spec not in self._engines:
            with self._lock:
                if spec not in self._engines:
                    self._engines[spec] = self._load(spec)
        return self._engines[spec]

    def _load(self, spec: EncoderSpec) -> Engine:
        if self.device == "cpu":
            return checked_engine(self._compiled(spec), spec, bulk=self._bulk)
        from pedcc.ml.encoders.network import EncoderNetwork
        from pedcc.ml.encoders.torch_engine import TorchEngine

        return TorchEngine(EncoderNetwork(spec, locate_weights(spec, self._folder)), spec, self.device)

    def _compiled(self, spec: EncoderSpec) -> Path:
        folder = self._cache / "encoders" / f"{spec.fingerprint}-{RECIPE}-openvino-{version('openvino')}"
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.is_dir():
                    self._compile(spec, folder)
        return folder

    def _compile(self, spec: EncoderSpec, folder: Path) -> None:
        weights = locate_weights(spec, self._folder)
        log.info("Compiling the encoder for the CPU. This happens once, and takes under a minute.")
        partial = Path(f"{folder}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        arguments = [json.dumps(spec_to_json(spec)), str(weights), str(partial)]
        # Its progress bars go to standard error, with the log.
        run = subprocess.run([sys.executable, "-P", "-m", "pedcc.ml.encoders.compiler", *arguments], stdout=2)
        if run.returncode:
            shutil.rmtree(partial)
            raise Misconfigured(f"The encoder {spec.name} could not be compiled; the cause is printed above.")
        for path in partial.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        partial.rename(folder)


def cuda_devices() -> int:
    try:
        ctypes.CDLL("libcuda.so.1")  # without the driver there is no reason to load torch
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
