"""The GPU checks that are not tests or paper tables. They need only `pedcc.ml`, torch and timm."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import timm
import torch

from benchmarks.reporting import heading, row
from pedcc.arrays import Floats, Pixels
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.encoders.synthetic_images import synthetic_images
from pedcc.ml.encoders.torch_runtime import BATCH, TorchEncoder
from pedcc.ml.encoders.views import VIEWS, WHOLE
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.networks import cosines
from pedcc.ml.training.experts import Images
from pedcc.parallel import each_file
from tests.support.experts import in_format_1, train_expert


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--images", type=int, default=5000)
    options = parser.parse_args()
    pictures, dtype = (
        synthetic_images(BATCH, BALANCED.size, seed=0),
        torch.float16 if options.device == "cuda" else torch.float32,
    )
    plain = timm.create_model(BALANCED.architecture, num_classes=0).eval().requires_grad_(False)
    with tempfile.TemporaryDirectory() as folder:
        safetensors.torch.save_file(plain.state_dict(), weights := Path(folder, "random.safetensors"))
        encoder = TorchEncoder(EncoderNetwork(BALANCED, weights), BALANCED, options.device)
    plain.to(options.device, dtype)

    def through(encode: Callable[[Pixels], Floats], count: int) -> np.ndarray:
        return np.array(list(each_file(lambda n: encode(pictures[n % BATCH]), range(count), encoder.concurrency)))

    def timms(count: int) -> None:
        for _ in range(count // BATCH):
            plain(torch.from_numpy(pictures).to(options.device).permute(0, 3, 1, 2).to(dtype) / 127.5 - 1).cpu()

    heading(f"{encoder.description}, random weights, decoded images", "what", "figure")
    count = options.images // BATCH * BATCH
    whole, glance = (partial(through, partial(encoder.encode, view=view)) for view in VIEWS)
    for name, encode in (("pedcc, whole images", whole), ("pedcc, glances", glance), ("plain timm", timms)):
        encode(BATCH)
        started = time.perf_counter()
        encode(count)
        row(f"{name}, images a second", count / (time.perf_counter() - started))
    started = time.perf_counter()
    images = Images(
        [f"{n % BATCH:02}" for n in range(options.images)], through(partial(every_view, encoder), options.images)
    )
    stored = Expert.from_bytes(in_format_1(train_expert(images, device=options.device)[0]))
    row(f"seconds to learn {options.images:,} images", time.perf_counter() - started)
    row(
        "share that this expert answers rightly on the CPU",
        np.mean(cosines(stored.network, images.features[:BATCH, WHOLE]).argmax(axis=1) == np.arange(BATCH)),
    )


if __name__ == "__main__":
    main()
