"""Choose the fastest engine that agrees with PyTorch on this machine."""

import logging
import platform
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy

from pedcc.ml.encoders.agreement import agreement
from pedcc.ml.encoders.cores import has_vnni
from pedcc.ml.encoders.cpu_encoder import CpuEncoder, Engine
from pedcc.ml.encoders.crowds import Places
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.onnx_runtime import OnnxEngine
from pedcc.ml.encoders.openvino_runtime import openvino_engines
from pedcc.ml.encoders.spec import EncoderSpec, short_name

log = logging.getLogger(__name__)

VNNI_MODEL = "int8.xml"
AVX2_MODEL = "int8.onnx"
FLOAT_MODEL = "float.xml"
REFERENCE = "reference.safetensors"
FAILURE = "failure.txt"  # in place of all these, why the encoder cannot be compiled


def models_for(spec: EncoderSpec) -> list[str]:
    """Those to try on this machine, the fastest first."""
    if spec.pooling != "tokens" or platform.machine() != "x86_64":  # Arm simulates int8
        return [FLOAT_MODEL]
    return [VNNI_MODEL if has_vnni() else AVX2_MODEL, FLOAT_MODEL]


def models_to_make(spec: EncoderSpec) -> list[str]:
    """A published encoder gets all, since it moves to other processors with an image. A tuning waits for its own."""
    return models_for(spec) if spec.tuned else [VNNI_MODEL, AVX2_MODEL, FLOAT_MODEL]


def engines_for(model: Path) -> Sequence[Engine]:
    return [OnnxEngine(model)] if model.name == AVX2_MODEL else openvino_engines(model)


def checked_encoder(folder: Path, spec: EncoderSpec, threads: int, places: Places | None = None) -> CpuEncoder | None:
    """Check at every start, since a cache can move to another CPU with a disk or an image.

    Passing over a model is a warning. With None, all were passed over, and PyTorch has to do the work.
    """
    reference = safetensors.numpy.load_file(folder / REFERENCE)
    tried = ((folder / model, engine) for model in models_for(spec) for engine in engines_for(folder / model))
    faults: dict[str, str] = {}
    for path, engine in tried:
        if not path.exists():
            faults[path.stem] = "could not be made"
            continue
        try:
            encoder = CpuEncoder(engine, spec, threads, places)
        except RuntimeError as error:
            faults[path.stem] = f"does not run here ({str(error).strip().splitlines()[-1]})"
            continue
        with ThreadPoolExecutor(1 if places else encoder.concurrency) as pool:  # a crowd would take a place
            features = np.array(list(pool.map(partial(every_view, encoder), reference["pixels"])))
        found = agreement(features, reference["features"])
        if found.is_enough:
            log.info("%s agrees with PyTorch to %s.", encoder.description, found)
            _warn(spec, encoder.description, faults)
            return encoder
        faults[path.stem] = f"agrees with PyTorch only to {found}"
    _warn(spec, "PyTorch", faults)
    return None


def _warn(spec: EncoderSpec, engine: str, faults: dict[str, str]) -> None:
    if faults:
        causes = "; ".join(f"its {model} model {fault}" for model, fault in faults.items())
        log.warning("The encoder %s runs on %s, which is slower: %s.", short_name(spec), engine, causes)
