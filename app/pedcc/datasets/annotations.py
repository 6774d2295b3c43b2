"""Recognise labels in forms that are not read, so that an upload is refused and not labelled by its wrappers."""

import re
from collections.abc import Collection

from pedcc.datasets.sources import WORKBOOK_ENDINGS
from pedcc.datasets.vocabulary import ending_of

_LOOK_AT = 2**16  # bytes
_YOLO_LINE = re.compile(rb"\d+(?: +[01]?\.\d+(?:e-\d+)?| +[01]){4,}\s*")


def annotation_format(name: str, data: bytes) -> str | None:
    """The name of a format that labels boxes or regions."""
    ending = ending_of(name)
    if ending == "xml" and re.search(rb"<annotations?[\s>]", data[:_LOOK_AT]):
        return "CVAT" if b"<annotations" in data else "Pascal VOC"
    if ending == "json" and all(key in data for key in (b'"annotations"', b'"images"', b'"categories"')):
        return "COCO"
    if ending == "json" and b'"shapes"' in data and b'"imagePath"' in data:
        return "LabelMe"
    if ending == "txt" and (lines := data[:_LOOK_AT].splitlines()) and _YOLO_LINE.fullmatch(lines[0]):
        return "YOLO"
    return None


def is_workbook(name: str) -> bool:
    return ending_of(name) in WORKBOOK_ENDINGS


def lists_images(data: bytes, names: Collection[str]) -> bool:
    """Whether a text names several of the images. A sidecar names one."""
    found = set(re.findall(r"[\w.()-]+", data[:_LOOK_AT].decode(errors="replace")))
    return sum(word in names for word in found) > 1
