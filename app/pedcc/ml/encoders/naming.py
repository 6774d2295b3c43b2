"""The grammar of an encoder's name: `dinov2`, `timm/resnet18.a1_in1k`, `balanced:size=160,depth=8,patches`."""

import re
from typing import NamedTuple

from pedcc.errors import Invalid

LOCAL = "local"  # the model in PEDCC_ENCODER_DIR
# Only timm's own repositories, and nothing that a path or a URL would read as a step or a query.
TIMM_MODEL = re.compile(r"timm/(?=.{1,96}\Z)\w+([.-]\w+)*", re.ASCII)

_OPTION = r"(?:(?:size|width|depth)=[0-9]{1,4}|patches)"
_OPTIONS = re.compile(rf":{_OPTION}(,{_OPTION}){{0,3}}\Z")


class Name(NamedTuple):
    model: str
    size: int | None = None
    depth: int | None = None
    width: int | None = None
    patches: bool = False

    def __str__(self) -> str:
        numbers = {"size": self.size, "width": self.width, "depth": self.depth}
        options = ",".join(
            [*(f"{key}={value}" for key, value in numbers.items() if value), *["patches"] * self.patches]
        )
        return f"{self.model}:{options}" if options else self.model


def without_options(name: str) -> str:
    return _OPTIONS.sub("", name)


def parse_name(name: str) -> Name:
    model = without_options(name)
    pairs = re.findall(r"(\w+)=?(\d*)", name.removeprefix(model))
    if ":" in model or len(dict(pairs)) < len(pairs):
        raise Invalid(f"The encoder {name[:200]!r} must give its options as in 'dinov2:size=168,depth=9'.")
    numbers = {key: int(value) for key, value in pairs if value}
    return Name(model, numbers.get("size"), numbers.get("depth"), numbers.get("width"), "patches" in dict(pairs))
