"""The rules for labels and file names, which clients and the service share."""

import re
import unicodedata

from pedcc.errors import Invalid

LONGEST_LABEL = 255

_LITTER = frozenset(
    {"__macosx", "icon\r", "thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"}
    | {"@eadir"}  # a Synology drive's thumbnails
)
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def clean_label(text: str) -> str:
    """Trim and NFC-normalise. Case is kept, since `A` and `a` can be different classes."""
    label = unicodedata.normalize("NFC", text).strip()
    if not label:
        raise Invalid("A label is blank.")
    if len(label) > LONGEST_LABEL:
        raise Invalid(f"The label that starts {label[:40]!r} is longer than {LONGEST_LABEL} characters.")
    if _NOT_TEXT.search(label):
        raise Invalid(f"The label {label!r} holds a control character.")
    return label


def tidy_name(name: str) -> str:
    """One spelling for a file's place in an upload. It is only ever text, never a path on disk."""
    steps = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return "/".join(step for step in steps if step not in ("", ".", ".."))


def is_litter(name: str) -> bool:
    """Whether a tidy name is, or lies in, something hidden or left behind by an operating system."""
    steps = name.lower().split("/")
    return any(step.startswith(".") or step in _LITTER or step.endswith("zone.identifier") for step in steps)
