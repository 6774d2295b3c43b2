"""Enlarge the EMNIST training ZIP from the `emnist-bymerge` folder of github.com/0r4nd/emnist-packed."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import datasets
from benchmarks.datasets import Item
from pedcc.arrays import Pixels


def tiles(folder: Path) -> Iterator[tuple[str, Pixels]]:
    index = json.loads((folder / "test.json").read_bytes())
    sheets = (np.asarray(Image.open(folder / name).convert("L")) for name in index["files"])
    cut = (tile for s in sheets for tile in s.reshape(len(s) // 28, 28, -1, 28).swapaxes(1, 2).reshape(-1, 28, 28))
    for number, tile in zip(index["id"], cut, strict=False):
        character = chr(index["mapping"][number])
        yield f"{'digit' if character.isdigit() else 'upper' if character.isupper() else 'lower'}_{character}", tile


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--each", type=int, default=600, help="the most images a class")
    options = parser.parse_args()
    items, test = datasets.train_and_test(options.data, "emnist")
    used = {Image.open(io.BytesIO(item.data)).convert("L").tobytes() for item in items + test}
    unmatched, taken = set(used), Counter(item.label for item in items)
    for label, tile in tiles(options.folder):
        unmatched.discard(tile.tobytes())
        if tile.tobytes() not in used and taken[label] < options.each:
            taken[label] += 1
            Image.fromarray(tile).save(file := io.BytesIO(), "PNG")
            items.append(Item(label, f"more-{taken[label]:05}.png", file.getvalue()))
    if unmatched:
        raise SystemExit(f"{len(unmatched)} images of the two ZIPs were not found, so they could not be kept out.")
    options.output.write_bytes(datasets.as_zip(items))
    print(f"{len(items):,} images")


if __name__ == "__main__":
    main()
