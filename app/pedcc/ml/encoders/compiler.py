"""Convert an encoder to OpenVINO, in float and int8, and record what PyTorch answers.

This runs once per encoder, as a program of its own, so that torch and NNCF never stay in a gateway.
"""

import json
import logging
import sys
import warnings
from pathlib import Path

import safetensors.numpy
import torch

from pedcc.arrays import Pixels
from pedcc.errors import PedccError
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.openvino_runtime import FLOAT_MODEL, INT8_MODEL, REFERENCE, import_openvino
from pedcc.ml.encoders.patches import Patchifier
from pedcc.ml.encoders.rotation import rotate
from pedcc.ml.encoders.spec import EncoderSpec, spec_from_json
from pedcc.ml.encoders.synthetic_images import synthetic_images
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.torch_setup import limit_threads

CALIBRATION_PICTURES = 48
CHECK_PICTURES = 8
# Rounding early is magnified by every later block, and int8 attention is no faster than float.
KEPT_IN_FLOAT = [r".*patch_embed.*", r".*blocks\.0\..*", r".*scaled_dot_product.*"]


def compile_encoder(spec: EncoderSpec, weights: Path, folder: Path) -> None:
    openvino = import_openvino()
    import nncf

    nncf.set_log_level(logging.ERROR)
    network = EncoderNetwork(spec, weights)
    patchifier = Patchifier(spec)

    def inputs(pictures: Pixels) -> list[tuple[torch.Tensor, ...]]:
        """Batches of one: each view of each picture."""
        cut = (patchifier.cut(picture, view) for picture in pictures for view in VIEWS)
        return [tuple(torch.from_numpy(part[None]) for part in patches) for patches in cut]

    pixels = synthetic_images(CHECK_PICTURES, spec.size, seed=1)
    features = torch.cat([network(*given) for given in inputs(pixels)]).unflatten(0, (-1, len(VIEWS))).numpy()
    safetensors.numpy.save_file({"pixels": pixels, "features": features}, folder / REFERENCE)
    calibration = inputs(synthetic_images(CALIBRATION_PICTURES, spec.size, seed=0))

    def converted() -> object:
        shapes = [[1, -1, *part.shape[2:]] for part in calibration[0]]
        return openvino.convert_model(network, example_input=calibration[0], input=shapes)

    openvino.save_model(converted(), folder / FLOAT_MODEL, compress_to_fp16=False)
    rotate(network)
    quantised = nncf.quantize(
        converted(),
        nncf.Dataset([[part.numpy() for part in given] for given in calibration]),
        subset_size=len(calibration),
        model_type=nncf.ModelType.TRANSFORMER,
        ignored_scope=nncf.Scope(patterns=KEPT_IN_FLOAT, validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            # SmoothQuant and bias correction fit the calibration pictures, at the cost of all others.
            smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=-1),
            disable_bias_correction=True,
            overflow_fix=nncf.OverflowFix.DISABLE,
        ),
    )
    openvino.save_model(quantised, folder / INT8_MODEL, compress_to_fp16=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the tracer's, about branches on the fixed input size
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    try:
        spec = spec_from_json(json.loads(sys.argv[1]))
        assert spec
        limit_threads(int(sys.argv[4]))
        compile_encoder(spec, Path(sys.argv[2]), Path(sys.argv[3]))
    except PedccError as error:
        sys.exit(str(error))
