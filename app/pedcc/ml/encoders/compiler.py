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

from pedcc.errors import PedccError
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.openvino_engine import FLOAT_MODEL, INT8_MODEL, REFERENCE, import_openvino
from pedcc.ml.encoders.pictures import generated_pictures
from pedcc.ml.encoders.rotation import rotate
from pedcc.ml.encoders.spec import BALANCED, EncoderSpec, spec_from_json

CALIBRATION_PICTURES = 48
CHECK_PICTURES = 12
# Rounding early is magnified by every later block, and int8 attention is no faster than float.
# Merging chooses between near-equal similarities.
KEPT_IN_FLOAT = [r".*patch_embed.*", r".*blocks\.0\.attn.*", r".*scaled_dot_product.*", r".*merges.*"]
# Of the first block only ViT-S's MLP is known to bear int8. ViT-B's drops some images' cosine to 0.8.
FIRST_MLP = r".*blocks\.0\.mlp.*"


def compile_encoder(spec: EncoderSpec, weights: Path, folder: Path) -> None:
    openvino = import_openvino()
    import nncf

    nncf.set_log_level(logging.ERROR)
    network = EncoderNetwork(spec, weights)
    pixels = generated_pictures(CHECK_PICTURES, spec.size, seed=1)
    example = torch.from_numpy(pixels[:1])
    features = network(torch.from_numpy(pixels)).numpy()
    safetensors.numpy.save_file({"pixels": pixels, "features": features}, folder / REFERENCE)

    def converted() -> object:
        return openvino.convert_model(network, example_input=example, input=[list(example.shape)])

    openvino.save_model(converted(), folder / FLOAT_MODEL, compress_to_fp16=False)
    rotate(network.transformer)
    in_float = KEPT_IN_FLOAT + [FIRST_MLP] * (spec.weights_sha256 != BALANCED.weights_sha256)
    quantised = nncf.quantize(
        converted(),
        nncf.Dataset(list(generated_pictures(CALIBRATION_PICTURES, spec.size, seed=0)[:, None])),
        subset_size=CALIBRATION_PICTURES,
        model_type=nncf.ModelType.TRANSFORMER,
        ignored_scope=nncf.Scope(patterns=in_float, validate=False),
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
        compile_encoder(spec, Path(sys.argv[2]), Path(sys.argv[3]))
    except PedccError as error:
        sys.exit(str(error))
