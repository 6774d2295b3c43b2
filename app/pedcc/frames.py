"""Turn an image in memory into a file's bytes, without loss. It loads Pillow only for a NumPy array."""

import io
from typing import TYPE_CHECKING, Any

from pedcc.errors import Invalid

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

type Frame = bytes | bytearray | memoryview | Image | NDArray[Any]


def frame_bytes(frame: Frame) -> bytes:
    """With the orientation and colour profile that a PIL image carries."""
    if isinstance(frame, bytes | bytearray | memoryview):
        return bytes(frame)
    image, file = _as_image(frame), io.BytesIO()
    if image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"):
        image.save(file, "PNG", compress_level=0, exif=image.info.get("exif") or image.getexif())
    else:
        image.save(file, "TIFF", exif=image.getexif(), icc_profile=image.info.get("icc_profile"))
    return file.getvalue()


def _as_image(frame: Any) -> Image:
    from PIL import Image

    if isinstance(frame, Image.Image):
        return frame
    shape, kind = getattr(frame, "shape", None), getattr(getattr(frame, "dtype", None), "name", None)
    if shape is None or kind is None:
        raise Invalid(f"An image is a path, bytes, a PIL image or a NumPy array, not {type(frame).__name__}.")
    grey = len(shape) == 2 or shape[2:] == (1,)
    if not (
        all(shape)
        and (kind in ("uint8", "uint16", "float32") if grey else kind == "uint8" and shape[2:] in ((3,), (4,)))
    ):
        raise Invalid(
            f"The array is {kind} {list(shape)}. A frame is uint8 [height, width, 3] in RGB order or with alpha, "
            "or [height, width] of uint8, uint16 or float32."
        )
    return Image.fromarray(frame.reshape(shape[:2]) if grey else frame)
