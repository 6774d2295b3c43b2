"""Make one of the suite's sets from a checkout of its repository, as a ZIP of train/LABEL/FILE and test/LABEL/FILE.

These are not the papers' splits. Where a source shows one object several times, all its images go to one side.
"""

import argparse
import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

REPOSITORIES = {  # on GitHub
    "catalogue": "marcusklasson/GroceryStoreDataset",
    "coffee": "esgario/lara2018",
    "signs": "hergerr/traffic-sign-recognition",
    "cars": "fmejbah/car_dataset1",
    "tiles": "abin24/Magnetic-tile-defect-datasets.",
    "solar": "zae-bayern/elpv-dataset",
    "screws": "TonneauBenjamin/mvtec-screw-classification",
}


class Chosen(NamedTuple):
    split: str
    label: str
    data: bytes


def catalogue(root: Path) -> Iterator[Chosen]:
    for path in _found(root, "dataset/iconic-images-and-descriptions/**/*_Iconic.jpg"):
        yield Chosen("train", path.parent.name, path.read_bytes())


def coffee(root: Path) -> Iterator[Chosen]:
    """Leaves with no one predominant stress are left out."""
    stresses = {"0": "healthy", "1": "leaf-miner", "2": "rust", "3": "phoma", "4": "cercospora"}
    folder = root / "classification/dataset"
    leaves = [(stresses.get(row["predominant_stress"]), row["id"]) for row in _table(folder / "dataset.csv")]
    return _draw([(label, folder / f"leaf/{leaf}.jpg") for label, leaf in leaves if label], 80, 80)


def signs(root: Path) -> Iterator[Chosen]:
    """Each physical sign was filmed for 30 frames, so the two sides come from GTSRB's own two splits."""
    folder = root / "GTSRB"
    frames = [(f"sign{int(path.parent.name):02}", path) for path in _found(folder, "Final_Training/**/*.ppm")]
    stills = [
        (f"sign{int(row['ClassId']):02}", folder / "Final_Test/Images" / row["Filename"])
        for row in _table(folder / "Final_Test/GT-final_test.csv", ";")
    ]
    for split, files, count in (("train", frames, 25), ("test", stills, 12)):
        for image in _draw(files, count, 0):
            yield _saved_again(image._replace(split=split), "PNG")


def cars(root: Path) -> Iterator[Chosen]:
    """The first quarter of the 196 models."""
    models = [int(line) for line in (root / "train_perfect_preds.txt").read_text().split()]
    files = [(model, root / f"cars_train/{at + 1:05}.jpg") for at, model in enumerate(models)]
    return _draw([(f"model{model:03}", path) for model, path in files if model <= 49], 18, 12)


def tiles(root: Path) -> Iterator[Chosen]:
    """In the order of the files' numbers, a tile's exposures rise. Whole tiles go to each side in turn."""
    for folder in _found(root, "MT_*"):
        label = "good" if folder.name == "MT_Free" else folder.name.removeprefix("MT_").lower()
        shots = [(*map(int, re.findall(r"\d+", path.stem)[::-1]), path) for path in folder.glob("Imgs/exp*.jpg")]
        shots.sort()
        tile_numbers = np.cumsum(np.diff([exposure for _, exposure, _ in shots], prepend=0) <= 0)
        sides = ("train", "test", None, None) if label == "good" else ("train", "test")  # half of the many good ones
        for tile, (*_, path) in zip(tile_numbers, shots, strict=True):
            if split := sides[tile % len(sides)]:
                yield Chosen(split, label, path.read_bytes())


def solar(root: Path) -> Iterator[Chosen]:
    """Only the cells whose probability of a defect is labelled 0 or 1."""
    folder = root / "src/elpv_dataset/data"
    cells = [line.split()[:2] for line in (folder / "labels.csv").read_text().splitlines()]
    files = [("defective" if float(p) else "good", folder / name) for name, p in cells if float(p).is_integer()]
    return (_saved_again(image, "JPEG") for image in _draw(files, 150, 200))


def screws(root: Path) -> Iterator[Chosen]:
    paths = _found(root, "data/mvtec_screw/train/**/*.png")
    files = [("good" if path.parent.name == "good" else "defective", path) for path in paths]
    return (_saved_again(image, "JPEG", 768) for image in _draw(files, 125, 125))


def _found(root: Path, pattern: str) -> list[Path]:
    if not (paths := sorted(root.glob(pattern), key=str)):
        raise FileNotFoundError(root / pattern)
    return paths


def _table(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines(), delimiter=delimiter))


def _draw(files: list[tuple[str, Path]], train: int, test: int) -> Iterator[Chosen]:
    """At most that many of each class, with no file twice. A smaller class is split in the same ratio."""
    random = np.random.RandomState(0)
    for label in sorted({label for label, _ in files}):
        distinct = list({path.read_bytes(): None for owner, path in files if owner == label})
        order = random.permutation(len(distinct))[: train + test]
        for place, at in enumerate(order):
            yield Chosen("train" if place < len(order) * train // (train + test) else "test", label, distinct[at])


def _saved_again(chosen: Chosen, kind: str, longest_side: int | None = None) -> Chosen:
    image, file = Image.open(io.BytesIO(chosen.data)), io.BytesIO()
    if longest_side:
        image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    image.save(file, kind, quality=92)
    return chosen._replace(data=file.getvalue())


def write(images: Iterable[Chosen], path: Path) -> None:
    numbers: Counter[tuple[str, str]] = Counter()
    chosen = list(images)  # before the file is opened, so that a wrong checkout leaves none
    with zipfile.ZipFile(path, "w") as archive:
        for split, label, data in chosen:
            ending = "png" if data.startswith(b"\x89PNG") else "jpg"
            archive.writestr(zipfile.ZipInfo(f"{split}/{label}/{numbers[split, label]:03}.{ending}"), data)
            numbers[split, label] += 1


def main() -> None:
    cutters = {cut.__name__: cut for cut in (catalogue, coffee, signs, cars, tiles, solar, screws)}
    sources = "; ".join(f"{name}: {repository}" for name, repository in REPOSITORIES.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The repositories on GitHub. {sources}")
    parser.add_argument("set", choices=cutters)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("folder", type=Path, help="the data sets' folder, which gets SET.zip")
    options = parser.parse_args()
    try:
        write(cutters[options.set](options.checkout), options.folder / f"{options.set}.zip")
    except FileNotFoundError as error:
        parser.error(f"{error.filename or error} is missing. The set needs {REPOSITORIES[options.set]}.")


if __name__ == "__main__":
    main()
