"""Convert an encoder for the CPU, in float and perhaps two kinds of int8, and record what PyTorch answers.

This runs once per encoder, as a program of its own, so that torch and NNCF never stay in a gateway.
A model that cannot be made is left out, and whoever loads the encoder warns of the slower engine.
"""

import copy
import json
import logging
import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.numpy
import torch

from pedcc.arrays import Pixels
from pedcc.errors import PedccError
from pedcc.ml.encoders.avx2_int8 import for_avx2
from pedcc.ml.encoders.backbones import Network, load_network
from pedcc.ml.encoders.check_images import check_images
from pedcc.ml.encoders.engines import AVX2_MODEL, FAILURE, FLOAT_MODEL, REFERENCE, VNNI_MODEL, models_to_make
from pedcc.ml.encoders.inputs import Inputs
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.openvino_runtime import import_openvino
from pedcc.ml.encoders.patch_network import PatchNetwork
from pedcc.ml.encoders.rotation import rotate
from pedcc.ml.encoders.spec import EncoderSpec, spec_from_json
from pedcc.ml.encoders.synthetic_images import synthetic_images
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.torch_setup import limit_threads

log = logging.getLogger(__name__)

CALIBRATION_PICTURES = 48
CHECK_PICTURES = 8
# Rounding early is magnified by every later block, so the patch embedding and the first block stay in float.
PRODUCTS_IN_FLOAT = 5

_Batch = tuple[torch.Tensor, ...]


def compile_encoder(spec: EncoderSpec, weights: Path, folder: Path) -> None:
    network = load_network(spec, weights)
    pixels = check_images(CHECK_PICTURES, spec.input_size)
    checks = _batches(spec, pixels)
    features = torch.cat([network(*given) for given in checks]).unflatten(0, (len(pixels), -1))
    reference = {"pixels": pixels, "features": features.expand(-1, len(VIEWS), -1).contiguous().numpy()}
    safetensors.numpy.save_file(reference, folder / REFERENCE)

    _save(lambda: _converted(network, checks[0]), folder / FLOAT_MODEL)
    if not isinstance(network, EncoderNetwork):
        return
    if VNNI_MODEL in models_to_make(spec):
        calibration = _batches(spec, synthetic_images(CALIBRATION_PICTURES, spec.size, seed=0))
        _save(lambda: _quantised(_rotated(network), calibration), folder / VNNI_MODEL)
    if AVX2_MODEL in models_to_make(spec):
        _save(lambda: for_avx2(_rotated(network), checks[0], PRODUCTS_IN_FLOAT), folder / AVX2_MODEL)


def _batches(spec: EncoderSpec, pictures: Pixels) -> list[_Batch]:
    """Batches of one: each view of each picture."""
    inputs = Inputs(spec)
    given = (inputs.of(picture, view) for picture in pictures for view in inputs.views)
    return [tuple(torch.from_numpy(part[None]) for part in parts) for parts in given]


def _save(make: Callable[[], Any], path: Path) -> None:
    """A failure to write is not passed over, or the cache would lack the model for good."""
    try:
        model = make()
    except Exception as error:  # the exporter, the converter and the quantiser each have their own
        log.warning("The model %s of this encoder cannot be made: %r", path.name, error)
        return
    if isinstance(model, bytes):
        path.write_bytes(model)
    else:
        import_openvino().save_model(model, path, compress_to_fp16=False)


def _rotated(network: EncoderNetwork) -> EncoderNetwork:
    rotate(rotated := copy.deepcopy(network))
    return rotated


def _converted(network: Network | PatchNetwork, example: _Batch) -> Any:
    any_patches = isinstance(network, EncoderNetwork)
    shapes = [[1, -1 if any_patches else part.shape[1], *part.shape[2:]] for part in example]
    dynamic = tuple({1: torch.export.Dim.DYNAMIC} for _ in example) if any_patches else None
    return import_openvino().convert_model(torch.export.export(network, example, dynamic_shapes=dynamic), input=shapes)


def _quantised(network: EncoderNetwork, calibration: list[_Batch]) -> Any:
    converted = _converted(network, calibration[0])
    import nncf  # only now, since `import_openvino` has turned its telemetry off

    nncf.set_log_level(logging.ERROR)
    operations = converted.get_ordered_ops()
    products = [at for at, operation in enumerate(operations) if operation.get_type_name() == "MatMul"]
    early = [operation.get_friendly_name() for operation in operations[: products[PRODUCTS_IN_FLOAT - 1] + 1]]
    return nncf.quantize(
        converted,
        nncf.Dataset([[part.numpy() for part in given] for given in calibration]),
        subset_size=len(calibration),
        model_type=nncf.ModelType.TRANSFORMER,
        # Attention is no faster in int8.
        ignored_scope=nncf.Scope(names=early, types=["ScaledDotProductAttention"], validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            # SmoothQuant and bias correction fit the calibration pictures, at the cost of all others.
            smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=-1),
            disable_bias_correction=True,
            overflow_fix=nncf.OverflowFix.DISABLE,
        ),
    )


if __name__ == "__main__":
    os.setpriority(os.PRIO_PROCESS, 0, max(os.nice(0), 10))  # predictions come first
    warnings.simplefilter("ignore")  # the libraries', about one another
    log.setLevel(logging.WARNING)  # so that the root logger's does not hide why a model cannot be made
    for name in ("torch.utils.cpp_extension", "torch.onnx", "onnxscript", ""):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        spec = spec_from_json(json.loads(sys.argv[1]))
        assert spec
        limit_threads(int(sys.argv[4]))
        compile_encoder(spec, Path(sys.argv[2]), Path(sys.argv[3]))
    except PedccError as error:
        Path(sys.argv[3], FAILURE).write_text(str(error))
        sys.exit(1)
