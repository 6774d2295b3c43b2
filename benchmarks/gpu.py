"""The GPU checks that are not tests or paper tables. They need only `pedcc.ml`, torch and timm."""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import timm
import torch

from benchmarks.reporting import heading, row
from pedcc.arrays import Floats, Pixels
from pedcc.ml.encoders.agreement import agreement
from pedcc.ml.encoders.encoder import every_view
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.network import EncoderNetwork
from pedcc.ml.encoders.patch_encoder import PatchEncoder
from pedcc.ml.encoders.patch_network import PatchNetwork
from pedcc.ml.encoders.spec import BALANCED, INSPECTION, Tuned
from pedcc.ml.encoders.synthetic_images import synthetic_images
from pedcc.ml.encoders.torch_runtime import BATCH, TorchEncoder
from pedcc.ml.encoders.tuned_files import TunedFiles
from pedcc.ml.encoders.views import VIEWS, WHOLE
from pedcc.ml.experts.expert import Expert
from pedcc.ml.experts.networks import cosines
from pedcc.ml.training.experts import Images
from pedcc.ml.tuning.features import by_depth
from pedcc.ml.tuning.pooling import trained_pooling
from pedcc.ml.tuning.training import Tuner
from pedcc.parallel import each_file
from tests.support.experts import in_format_1, train_expert


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--steps", type=int, default=3700, help="of the tuning")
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
    tuning(plain, options.device, options.steps)
    inspection(options.device, options.images)


def tuning(plain: torch.nn.Module, device: str, steps: int) -> None:
    """As many images and classes as Grocery has."""
    pictures = synthetic_images(81, BALANCED.size, seed=1)
    pixels, labels = pictures[np.arange(2640) % 81], [str(n % 81) for n in range(2640)]
    with tempfile.TemporaryDirectory() as folder:
        safetensors.torch.save_file(plain.float().state_dict(), weights := Path(folder, "random.safetensors"))
        network, started = EncoderNetwork(BALANCED, weights).to(device), time.perf_counter()
        tuner = Tuner(network, BALANCED, pixels, labels, {})
        tuner.start(lambda: None)
        weights.write_bytes(tuner.train(steps, lambda _: None))
        row(f"seconds to tune on {len(labels):,} images for {steps:,} steps", time.perf_counter() - started)
        spec = replace(BALANCED, tuned=Tuned("artifacts/tuned", ""))
        on_cpu = Encoders(
            Path(folder), device="cpu", tuned=TunedFiles(Path(folder), lambda _: weights.read_bytes())
        ).get(spec)
        served = np.array([on_cpu.encode(picture, WHOLE) for picture in pictures])
    trained = by_depth(network, BALANCED, pictures, lambda: None)[:, -1]
    row(f"that encoder on a CPU, as {on_cpu.description}", str(agreement(served, trained)))


def inspection(device: str, count: int) -> None:
    """Patches from the GPU, a pooling that is learned there, and that encoder then on a CPU."""
    pictures, labels = synthetic_images(BATCH, INSPECTION.size, seed=2), ["good", "bad"] * (BATCH // 2)
    with tempfile.TemporaryDirectory() as folder:
        plain = timm.create_model(INSPECTION.architecture, num_classes=0, img_size=INSPECTION.size, init_values=0.1)
        safetensors.torch.save_file(plain.state_dict(), weights := Path(folder, "random.safetensors"))
        network = PatchNetwork(INSPECTION, weights)
        encoder = PatchEncoder(TorchEncoder(PatchNetwork(INSPECTION, weights), INSPECTION, device), INSPECTION)

        def patches(on: PatchEncoder, images: int) -> list[Floats]:
            return list(each_file(lambda n: on.with_patches(pictures[n % BATCH])[1], range(images), on.concurrency))

        found, started = np.array(patches(encoder, BATCH)), time.perf_counter()
        patches(encoder, count // 10)
        row("inspection, images a second", count // 10 / (time.perf_counter() - started))
        rows, started = found.reshape(BATCH, -1, found.shape[-1]), time.perf_counter()
        network.pooling = trained_pooling(rows, labels, list(map(str, range(BATCH))), device, lambda _: None)
        row("seconds to learn a pooling", time.perf_counter() - started)
        spec = replace(INSPECTION, tuned=Tuned("artifacts/pooled", ""))
        files = TunedFiles(Path(folder), lambda _: network.to_bytes())
        both = [Encoders(Path(folder), device=name, tuned=files).get(spec) for name in ("cpu", device)]
        features = [np.array([every_view(one, picture) for picture in pictures]) for one in both]
    row(f"that encoder on a CPU, as {both[0].description}", str(agreement(*features)))


if __name__ == "__main__":
    main()
