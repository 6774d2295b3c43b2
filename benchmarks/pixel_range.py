"""The same photos at 8 bits and as deep files, taught in two tasks and asked over HTTP."""

import io
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from benchmarks import datasets, serving
from benchmarks.accuracy import over_http
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from pedcc.arrays import Floats
from tests.support.deep_files import netpbm, png, tiff

CLASSES, TASKS = 10, 2


def whole(values: Floats, dtype: str = "u2") -> np.ndarray:
    return values.round().astype(dtype)


# Each takes the photo as 0 to 1, in Pillow's mode L or RGB.
FORMS: dict[str, tuple[str, Callable[[Floats], bytes]]] = {
    "8-bit grey PNG": ("L", lambda photo: png(whole(photo * 255, "u1"))),
    "10-bit grey in 16-bit TIFF": ("L", lambda photo: tiff(whole(photo * 1023))),
    "12-bit grey in 16-bit PNG": ("L", lambda photo: png(whole(photo * 4095))),
    "12-bit PGM": ("L", lambda photo: netpbm(whole(photo * 4095), 4095)),
    "centikelvin TIFF, 20–35 °C": ("L", lambda photo: tiff(whole(29315 + photo * 1500))),
    "float Celsius TIFF, 20–35 °C": ("L", lambda photo: tiff((20 + photo * 15).astype("f4"))),
    "8-bit RGB PNG": ("RGB", lambda photo: png(whole(photo * 255, "u1"))),
    "12-bit RGB in 16-bit PNG": ("RGB", lambda photo: png(whole(photo * 4095))),
}


def saved_as(form: str, items: Sequence[Item]) -> list[Item]:
    mode, write = FORMS[form]
    return [
        item._replace(data=write(np.asarray(Image.open(io.BytesIO(item.data)).convert(mode)) / 255)) for item in items
    ]


def main() -> None:
    options = datasets.arguments(__doc__).parse_args()
    train, test = datasets.train_and_test(options.data, "grocery")
    labels = datasets.class_order(train)[:CLASSES]
    train, test = datasets.first_of_each(datasets.among(train, labels), 10), datasets.among(test, labels)
    describe_machine()
    heading(f"{CLASSES} classes in {TASKS} tasks, {len(test)} test photos", "files", "pixel_range", "accuracy")
    with serving.service() as service:
        for number, form in enumerate(FORMS):
            client = service.client(name := f"form-{number}")
            accuracy = over_http(client, datasets.split_by_class(saved_as(form, train), TASKS), saved_as(form, test))
            chosen = next(found.pixel_range for found in client.collections() if found.name == name)
            row(form, "{:g} to {:g}".format(*chosen) if chosen else "none", accuracy)


if __name__ == "__main__":
    main()
