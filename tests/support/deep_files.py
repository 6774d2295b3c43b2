"""Write arrays as the files of scientific and industrial cameras. The benchmarks use this too."""

import io

import imagecodecs
import numpy as np
import tifffile


def tiff(values, **options):
    options.setdefault("photometric", "rgb" if values.ndim == 3 else "minisblack")
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def png(values):
    return imagecodecs.png_encode(np.ascontiguousarray(values))


def netpbm(values, maximum, plain=False):
    magic = (2 if values.ndim == 2 else 3) + (0 if plain else 3)
    header = f"P{magic}\n# a camera\n{values.shape[1]} {values.shape[0]}\n{maximum}\n".encode()
    if plain:
        return header + " ".join(map(str, values.ravel())).encode()
    return header + values.astype(">u2" if maximum > 255 else "u1").tobytes()
