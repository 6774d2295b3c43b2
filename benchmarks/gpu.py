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
from pedcc.ml.arrays import Floats, Pixels
from pedcc.ml.encoders.engine import every_view
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.pictures import generated_pictures
from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.encoders.torch_engine import BATCH, TorchEngine
from pedcc.ml.expert import Expert
from pedcc.ml.networks import cosines
from pedcc.ml.parallel import each_file
from pedcc.ml.training.experts import Images, train_expert
from pedcc.ml.views import VIEWS, WHOLE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--images", type=int, default=5000)
    options = parser.parse_args()
    pictures, dtype = (
        generated_pictures(BATCH, BALANCED.size, seed=0),
        torch.float16 if options.device == "cuda" else torch.float32,
    )
    plain = timm.create_model(BALANCED.architecture, num_classes=0).eval().requires_grad_(False)
    with tempfile.TemporaryDirectory() as folder:
        safetensors.torch.save_file(plain.state_dict(), weights := Path(folder, "random.safetensors"))
        engine = TorchEngine(EncoderNetwork(BALANCED, weights), BALANCED, options.device)
    plain.to(options.device, dtype)

    def through(embed: Callable[[Pixels], Floats], count: int) -> np.ndarray:
        return np.array(list(each_file(lambda n: embed(pictures[n % BATCH]), range(count), engine.concurrency)))

    def timms(count: int) -> None:
        for _ in range(count // BATCH):
            plain(torch.from_numpy(pictures).to(options.device).permute(0, 3, 1, 2).to(dtype) / 127.5 - 1).cpu()

    heading(f"{engine.description}, random weights, decoded images", "what", "figure")
    count = options.images // BATCH * BATCH
    whole, glance = (partial(through, partial(engine.embed, view=view)) for view in VIEWS)
    for name, embed in (("pedcc, whole images", whole), ("pedcc, glances", glance), ("plain timm", timms)):
        embed(BATCH)
        started = time.perf_counter()
        embed(count)
        row(f"{name}, images a second", count / (time.perf_counter() - started))
    started = time.perf_counter()
    images = Images(
        [f"{n % BATCH:02}" for n in range(options.images)], through(partial(every_view, engine), options.images)
    )
    stored = Expert.from_bytes(train_expert(images, device=options.device)[0].to_bytes())
    row(f"seconds to learn {options.images:,} images", time.perf_counter() - started)
    row(
        "share that this expert answers rightly on the CPU",
        np.mean(cosines(stored.network, images.features[:BATCH, WHOLE]).argmax(axis=1) == np.arange(BATCH)),
    )


if __name__ == "__main__":
    main()
