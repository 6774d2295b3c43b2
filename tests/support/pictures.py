"""Small generated photos, and archives of them, so that the tests need no data set."""

import io
import tarfile
import zipfile

import numpy as np
import pillow_heif
from PIL import Image, ImageDraw

ENCODER = "balanced:size=96"  # the drawings' own size, at a fifth of the default's work
KINDS = ["disc", "stripes", "grid", "triangle", "dots", "cross"]
COLOURS = [(220, 40, 40), (30, 90, 220), (30, 160, 70), (240, 200, 30), (150, 50, 190), (20, 20, 20)]


def drawing(kind, number=0, size=96):
    random = np.random.default_rng([KINDS.index(kind), number])
    image = Image.fromarray(random.integers(215, 256, (size, size, 3), dtype=np.uint8))
    draw, colour = ImageDraw.Draw(image), COLOURS[KINDS.index(kind)]
    x, y = size / 2 + random.uniform(-8, 8, 2)
    r, step = size * random.uniform(0.25, 0.38), int(random.integers(12, 18))
    if kind == "disc":
        draw.ellipse([x - r, y - r, x + r, y + r], fill=colour)
    elif kind == "triangle":
        draw.polygon([(x, y - r), (x - r, y + r), (x + r, y + r)], fill=colour)
    elif kind == "cross":
        draw.line([x - r, y - r, x + r, y + r], colour, 9)
        draw.line([x - r, y + r, x + r, y - r], colour, 9)
    for at in range(0, size, step):
        if kind in ("stripes", "grid"):
            draw.line([at, 0, at, size], colour, 5)
        if kind == "grid":
            draw.line([0, at, size, at], colour, 5)
        if kind == "dots":
            for down in range(0, size, step):
                draw.ellipse([at, down, at + 7, down + 7], fill=colour)
    return image


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def heic(image):
    pillow_heif.from_pillow(image).save(file := io.BytesIO())
    return file.getvalue()


def photo(kind, number=0):
    return encoded(drawing(kind, number), "JPEG", quality=90)


def photos(*kinds, each=5, start=0):
    """{LABEL/NAME: bytes}, labelled by kind."""
    return {f"{kind}/{n}.jpg": photo(kind, n) for kind in kinds for n in range(start, start + each)}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(files, mode="w", **options):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode, **options) as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


def write_folder(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def on_a_belt(kind, number, anywhere=False):
    """A small drawing on a grey belt, in the middle unless `anywhere`. The kind None leaves the belt empty."""
    random = np.random.default_rng(number)
    belt = Image.fromarray(random.integers(100, 150, (28, 112), dtype=np.uint8)).resize((224, 224)).convert("RGB")
    if kind:
        corner = random.choice([4, 172], 2) if anywhere else random.integers(80, 96, 2)
        belt.paste(drawing(kind, number).resize((48, 48)), tuple(corner.tolist()))
    return encoded(belt, "JPEG", quality=90)
