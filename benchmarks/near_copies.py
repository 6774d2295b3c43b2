"""How many frames of one photo are grouped, how many different photos are, and what it costs. On training images."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import datasets, offline
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from pedcc.ml.encoders.spec import BALANCED, EncoderSpec
from pedcc.ml.gate.near_copies import candidates, groups, sketch
from tests.support import frames, pictures

PHOTOS, FRAMES = 20, 5
SUITE = "catalogue", "coffee", "solar", "screws", "tiles", "signs"


def sets(folder: Path) -> Iterator[tuple[str, list[Item]]]:
    yield "grocery", (grocery := datasets.read(folder / "grocery-train.zip"))
    yield from ((name, datasets.read(folder / f"{name}-train.zip")) for name in ("cifar100", "emnist"))
    yield from ((name, datasets.read(path, "train")) for name in SUITE if (path := folder / f"{name}.zip").exists())
    yield "drawings", [Item(kind, "", pictures.photo(kind, n)) for kind in pictures.KINDS for n in range(12)]
    random = np.random.default_rng(1)
    for share in (0.4, 0.2):
        scenes = [
            item._replace(data=frames.before(grocery[100 * number].data, item.data, random, share))
            for number, label in enumerate(datasets.class_order(grocery)[:10])
            for item in datasets.among(grocery, {label})[:20]
        ]
        yield f"fixed camera, object {share:.0%} across", scenes


def sketches_of(items: Sequence[Item], size: int = BALANCED.size) -> list[bytes]:
    return [sketch(offline.pixels_of(item, size)) for item in items]


def leaders_of(items: Sequence[Item], spec: EncoderSpec | None) -> list[int]:
    features = offline.images_of(items, spec=spec).features.astype(np.float16)
    return groups(sketches_of(items, (spec or offline.encoders().get(None)).size), features, 0)


def groups_a_photo(items: Sequence[Item], kind: str, spec: EncoderSpec | None) -> float:
    random = np.random.default_rng(1)
    chosen = [items[at] for at in random.permutation(len(items))[:PHOTOS]]
    made = [item._replace(data=frames.KINDS[kind](item.data, random)) for item in chosen for _ in range(FRAMES)]
    return float(np.mean([len(set(found)) for found in np.reshape(leaders_of(made, spec), (-1, FRAMES))]))


def merges(items: Sequence[Item], spec: EncoderSpec | None) -> tuple[float, str]:
    """The percentage that join another image, and the class that keeps the least share of groups."""
    leaders, labels = np.array(leaders_of(items, spec)), np.array([item.label for item in items])
    kept = [(len(set(leaders[labels == label])), int(np.sum(labels == label))) for label in np.unique(labels)]
    worst = min(kept, key=lambda counts: counts[0] / counts[1])
    return 100 * float(np.mean(leaders != np.arange(len(items)))), "{} of {}".format(*worst)


def milliseconds(job: Callable[[], object], times: int = 3) -> float:
    """The processor time of the quickest run."""
    taken = []
    for _ in range(times):
        started = time.process_time()
        job()
        taken.append(time.process_time() - started)
    return 1000 * min(taken)


def costs(grocery: Sequence[Item]) -> None:
    heading("Cost", "step", "ms")
    for side in (28, 224, 448):
        row(f"`sketch` at {side} pixels", milliseconds(partial(sketch, offline.pixels_of(grocery[0], side)), 200))
    random, photos = np.random.default_rng(1), [offline.pixels_of(item, 224) for item in grocery]

    def cut() -> bytes:
        """A part of a photo, turned or mirrored: there are too few whole ones."""
        down, across = random.integers(0, 168, 2)
        part = photos[random.integers(len(photos))][down : down + 56, across : across + 56]
        return sketch(np.rot90(part[:: random.choice([-1, 1])], int(random.integers(4))))

    many, whole = [cut() for _ in range(50_200)], sketches_of(grocery)
    cases = {
        f"{len(whole):,} photos": whole,
        f"{len(whole):,} copies of one": whole[:1] * len(whole),
        "50,000 parts of photos": many[:50_000],
    }
    for name, sketches in cases.items():
        row(f"`groups`, {name}", milliseconds(partial(groups, sketches, np.ones((len(sketches), 2, 768), "f2"), 0)))
    row("`candidates`, 200 against 200,000", milliseconds(partial(candidates, many[:200], 4 * many[200:])))


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("--no-encoder", action="store_true", help="as in a collection that has none; much quicker")
    options = parser.parse_args()
    spec = None if options.no_encoder else BALANCED
    describe_machine()
    title = f"Groups from {FRAMES} frames of a photo, and merges of different photos"
    heading(title, "set", *frames.KINDS, "images", "% merged", "groups in the worst class")
    for name, items in sets(options.data):
        row(name, *(groups_a_photo(items, kind, spec) for kind in frames.KINDS), len(items), *merges(items, spec))
    costs(datasets.read(options.data / "grocery-train.zip"))


if __name__ == "__main__":
    main()
