"""Load each encoder once, on the best runtime for this machine."""

import json
import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Collection
from functools import partial
from importlib.metadata import version
from pathlib import Path
from textwrap import shorten

from filelock import FileLock

from pedcc.errors import Invalid, Misconfigured, Unavailable
from pedcc.ml.encoders.cores import usable_cores
from pedcc.ml.encoders.crowds import Places
from pedcc.ml.encoders.encoder import Encoder, NoEncoder
from pedcc.ml.encoders.engines import FAILURE, checked_encoder, models_for
from pedcc.ml.encoders.gpus import usable_gpus
from pedcc.ml.encoders.naming import LOCAL
from pedcc.ml.encoders.once import Once
from pedcc.ml.encoders.patch_encoder import PatchEncoder
from pedcc.ml.encoders.spec import BALANCED, EncoderSpec, short_name, spec_named, spec_to_json
from pedcc.ml.encoders.tuned_files import TunedFiles
from pedcc.ml.encoders.weights import locate_weights

log = logging.getLogger(__name__)

RECIPE = 6  # raise it when the compiler's output changes, so that caches are rebuilt


class Encoders:
    def __init__(
        self,
        cache: Path,
        default: str | None = None,
        *,
        folder: Path | None = None,
        device: str = "auto",
        threads: int | None = None,
        bulk: bool = False,
        tuned: TunedFiles | None = None,
    ) -> None:
        """`folder` holds a local encoder, the default unless one is named. `device` is auto, cpu or cuda.

        `threads` is how many cores to keep busy, by default all that this process may use.
        With `bulk`, only throughput counts, not the latency of one image.
        """
        try:
            self.default = spec_named(default or LOCAL, folder) if default or folder else BALANCED
        except (Invalid, Unavailable) as error:
            raise Misconfigured(f"{'PEDCC_ENCODER' if default else 'PEDCC_ENCODER_DIR'}: {error}") from error
        self.device = next((f"cuda:{index}" for index in usable_gpus(device)), "cpu")
        self.threads = threads or usable_cores()
        self._cache = cache
        self._places = None if bulk else Places()
        self._folder = folder
        self._tuned = tuned
        self._loaded: dict[EncoderSpec, Once[Encoder]] = {}
        self._asked: dict[EncoderSpec, float] = {}

    def prepare(self) -> None:
        """Download and compile the default encoder, without loading it."""
        if self.default and self.device == "cpu":
            self.compiled(self.default)
        elif self.default:
            self.weights(self.default)

    def weights(self, spec: EncoderSpec) -> Path:
        if not spec.tuned:
            return locate_weights(spec, self._folder)
        assert self._tuned
        return self._tuned.weights(spec.tuned.artifact)

    def get(self, spec: EncoderSpec | None) -> Encoder:
        if spec is None:
            return NoEncoder(self.threads)
        self._asked[spec] = time.monotonic()
        return (self._loaded.get(spec) or self._loaded.setdefault(spec, Once(partial(self._load, spec)))).get()

    def release(self, in_use: Collection[EncoderSpec | None], idle_seconds: float = 0) -> None:
        """Free the other encoders that nobody has asked for in so long, apart from the default."""
        for spec, asked in list(self._asked.items()):
            if spec not in in_use and spec != self.default and asked <= time.monotonic() - idle_seconds:
                self._loaded.pop(spec, None)
                del self._asked[spec]

    def check(self) -> None:
        """Raise `Unavailable` once an encoder is broken. This never waits."""
        for encoder in list(self._loaded.values()):
            if encoder.loaded:
                encoder.loaded.check()

    def _load(self, spec: EncoderSpec) -> Encoder:
        runtime = self._runtime(spec)
        return PatchEncoder(runtime, spec) if spec.pooling == "patches" else runtime

    def _runtime(self, spec: EncoderSpec) -> Encoder:
        if self.device == "cpu":
            encoder = checked_encoder(self.compiled(spec), spec, self.threads, self._places)
            if encoder:
                return encoder
        from pedcc.ml.encoders.backbones import load_network
        from pedcc.ml.encoders.torch_runtime import TorchEncoder
        from pedcc.ml.torch_setup import limit_threads

        limit_threads(self.threads)
        return TorchEncoder(load_network(spec, self.weights(spec)), spec, self.device)

    def compiled(self, spec: EncoderSpec) -> Path:
        """The folder of its models for a CPU."""
        root = self._tuned.folder(spec.tuned.artifact) if self._tuned and spec.tuned else self._cache / "encoders"
        kind = f"-{models_for(spec)[0].replace('.', '-')}" if spec.tuned else ""  # see `models_to_make`
        folder = root / f"{spec.fingerprint}-{RECIPE}-openvino-{version('openvino')}{kind}"
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not folder.is_dir():
                    self._compile(spec, folder)
        return folder

    def _compile(self, spec: EncoderSpec, folder: Path) -> None:
        weights = self.weights(spec)
        log.info("Compiling the encoder for the CPU. This happens once, and takes about a minute.")
        unfinished = Path(f"{folder}.partial")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        arguments = [json.dumps(spec_to_json(spec)), str(weights), str(unfinished), str(self.threads)]
        # Its progress bars go to standard error, with the log.
        run = subprocess.run([sys.executable, "-P", "-m", "pedcc.ml.encoders.compiler", *arguments], stdout=2)
        if run.returncode:
            failure = unfinished / FAILURE
            cause = shorten(failure.read_text(), 500) if failure.exists() else "The cause is in the service's log."
            shutil.rmtree(unfinished)
            raise Misconfigured(f"The encoder {short_name(spec)} could not be compiled. {cause}")
        for path in unfinished.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        unfinished.rename(folder)
