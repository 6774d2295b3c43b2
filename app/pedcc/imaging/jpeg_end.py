"""Tell a whole JPEG that lacks only its end marker, as some cameras write it, from one that is cut short."""

import hashlib
import io
import re

from PIL import Image

_END = b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_START_OF_SCAN = 0xDA
_FILLERS = b"\x00" * 16, b"\xb5\x6d" * 8  # more than libjpeg reads ahead


def with_end_marker(data: bytes) -> bytes | None:
    """None if pixels are missing, which shows in that they depend on what follows the data."""
    data = data.removesuffix(_END[:1])
    try:
        with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
            progressive, components = image.info.get("progressive"), len(image.getbands())
        if progressive and _finished_coefficients(data) < 64 * components:
            return None
        # libjpeg gives no row of a progressive image before the marker.
        first, second = (_digest(data + filler + (_END if progressive else b"")) for filler in _FILLERS)
    except OSError:
        return None
    return data + _END if first == second else None


def _digest(data: bytes) -> bytes:
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        return hashlib.sha256(image.tobytes()).digest()


def _finished_coefficients(data: bytes) -> int:
    """Of all components, those for which a scan brings the last bit. A file cut between two scans has fewer."""
    finished, at = 0, 0
    while found := _SEGMENT.search(data, at):
        at = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        header = data[found.end() + 2 : at]
        if found[0][1] == _START_OF_SCAN and at < len(data) and len(header) > 3:
            first, last, bits = header[-3:]
            finished += 0 if bits & 0x0F else header[0] * (last - first + 1)
    return finished
