"""Find the taught image that a person means: by its id, by a copy of its file, or by its name."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pedcc.errors import Invalid, NotFound, some
from pedcc.names import tidy_name

if TYPE_CHECKING:
    from pedcc import Client
    from pedcc.schemas.images import ImageInfo


def may_be_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9A-Za-z_-]{1,64}", text))


class Lookup:
    def __init__(self, client: Client) -> None:
        self._client = client

    def is_image(self, text: str) -> bool:
        """A bare word does not count, since a label may well be a file's name too."""
        return bool(self._by_id(text) or (not may_be_id(text) and (_digest_of(text) or self._named(text))))

    def _by_id(self, text: str) -> ImageInfo | None:
        with suppress(NotFound):
            return self._client.image(text) if may_be_id(text) else None
        return None

    def find(self, text: str) -> ImageInfo:
        if image := self._by_id(text):
            return image
        collection = self._client.collection
        if digest := _digest_of(text):
            if digest in self._by_digest:
                return self._by_digest[digest]
            # An image of the same name is another photo, so it is offered and not taken.
            namesakes = self._named(text)
            hint = f" Other images were taught under that name: {some(map(described, namesakes))}." if namesakes else ""
            raise NotFound(f"The collection {collection!r} does not hold the file {text!r}.{hint}")
        named = self._named(text)
        if len(named) > 1:
            raise Invalid(
                f"{text!r} fits several images: {some(map(described, named))}. Give the id of the one you mean."
            )
        if not named:
            raise NotFound(
                f"{text!r} is no file here, and no id or name of an image in the collection {collection!r}. "
                f"To list them: pedcc images -c {collection}"
            )
        return named[0]

    def _named(self, text: str) -> list[ImageInfo]:
        """Those of just this name, or else those whose name ends in it."""
        name = tidy_name(text)
        alike = self._by_last_step.get(name.rpartition("/")[2], [])
        return [i for i in alike if i.name == name] or [i for i in alike if i.name.endswith(f"/{name}")]

    @cached_property
    def _by_digest(self) -> dict[str, ImageInfo]:
        return {image.digest: image for image in self._client.images()}

    @cached_property
    def _by_last_step(self) -> dict[str, list[ImageInfo]]:
        images = defaultdict(list)
        for image in self._by_digest.values():
            images[image.name.rpartition("/")[2]].append(image)
        return images


def described(image: ImageInfo) -> str:
    return f"{image.id} ({image.name}, as {image.label})"


def _digest_of(text: str) -> str | None:
    """None if the text names no file."""
    try:
        if not Path(text).is_file():
            return None
    except OSError:  # a taught name may be too long for a path
        return None
    with Path(text).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
