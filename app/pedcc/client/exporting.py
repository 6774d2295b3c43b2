"""Write images into a folder for each class, with a table that holds their exact labels."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field

from pedcc.client.teaching import OnProgress
from pedcc.datasets.cells import labels_in
from pedcc.errors import Invalid, NotFound
from pedcc.names import is_litter
from pedcc.schemas.images import ImageInfo
from pedcc.schemas.tasks import Progress

TABLE = "metadata.jsonl"  # JSON, since in a CSV `NA` is a gap and `1.0` is `1`
CODES = "class_names.json"  # only for labels such as `nan`, which any table reads as a gap

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\:*?"<>|]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *(\.|$)", re.IGNORECASE)  # on Windows
_ENDING = re.compile(r"\.[A-Za-z0-9]{1,5}$")
_LONGEST_STEM = 100  # bytes
_FETCHED_AT_ONCE = 4


class Exported(BaseModel):
    folder: Path
    saved: int
    not_kept: list[ImageInfo] = Field(description="Images that were left out, as the service has no file for them.")


def export(
    folder: Path, images: Sequence[ImageInfo], fetch: Callable[[str], bytes], on_progress: OnProgress | None
) -> Exported:
    result = Exported(folder=folder, saved=0, not_kept=[])
    names, folders = _Names(f"/{TABLE}", f"/{CODES}"), dict[str, str]()
    codes = {label: code for code, label in enumerate(sorted({i.label for i in images if i.kept})) if _is_gap(label)}
    try:
        if folder.exists() and not all(is_litter(entry.name) for entry in folder.iterdir()):
            raise Invalid(f"{folder} is not empty. An export overwrites nothing, so give it a new folder.")
        if codes:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / CODES).open("x", encoding="utf-8") as file:
                json.dump({code: label for label, code in codes.items()}, file)
        for done, (image, data) in enumerate(_with_files(images, fetch)):
            if on_progress:
                on_progress(Progress(stage="exporting", done=done, total=len(images)))
            if data is None:
                result.not_kept.append(image)
                continue
            if image.label not in folders:
                folders[image.label] = names.take("", image.label)
                (folder / folders[image.label]).mkdir(parents=True)
            within = folders[image.label]
            name = names.take(within, image.name.rpartition("/")[2])
            _save(folder, f"{within}/{name}", codes.get(image.label, image.label), data)
            result.saved += 1
    except OSError as error:
        raise Invalid(f"Cannot write {error.filename or folder}: {error.strerror}.") from error
    return result


def safe_name(text: str) -> str:
    """Text as one name that every system accepts, and that `learn` does not take for a hidden or system file."""
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", text))
    stem, ending = _stem_and_ending(name)
    name = stem.encode()[:_LONGEST_STEM].decode(errors="ignore") + ending
    name = re.sub(r"^[.\s]+|[.\s]+$|^$", "_", name)
    name = f"_{name}" if _DEVICE.match(name) else name
    return f"{name}_" if is_litter(name) else name


def _is_gap(label: str) -> bool:
    try:
        return labels_in(label, typed=True) != [label]
    except Invalid:
        return True


def _with_files(images: Sequence[ImageInfo], fetch: Callable[[str], bytes]) -> Iterator[tuple[ImageInfo, bytes | None]]:
    with ThreadPoolExecutor(_FETCHED_AT_ONCE) as threads:
        files = threads.map(partial(_file_of, fetch=fetch), images, buffersize=2 * _FETCHED_AT_ONCE)
        yield from zip(images, files, strict=True)


def _file_of(image: ImageInfo, fetch: Callable[[str], bytes]) -> bytes | None:
    try:
        return fetch(image.id) if image.kept else None
    except NotFound:  # it was erased since it was listed
        return None


def _save(folder: Path, name: str, label: str | int, data: bytes) -> None:
    """Each row is written with its file, so that an export that is stopped has the right labels too."""
    with (folder / TABLE).open("a", encoding="utf-8") as table:
        # The split is stated, or a folder named `test` would hold its images out.
        print(json.dumps({"file_name": name, "label": label, "split": "train"}, ensure_ascii=False), file=table)
    with (folder / name).open("xb") as file:
        file.write(data)


def _stem_and_ending(name: str) -> tuple[str, str]:
    stem = _ENDING.sub("", name)
    return stem, name[len(stem) :]


class _Names:
    """Names that differ even on a disk that ignores case."""

    def __init__(self, *taken: str) -> None:
        self._uses = Counter(taken)

    def take(self, within: str, text: str) -> str:
        name = safe_name(text)
        stem, ending = _stem_and_ending(name)
        wanted = self._key(within, name)
        while self._uses[self._key(within, name)]:
            self._uses[wanted] += 1
            name = f"{stem}-{self._uses[wanted]}{ending}"
        self._uses[self._key(within, name)] += 1
        return name

    @staticmethod
    def _key(within: str, name: str) -> str:
        return unicodedata.normalize("NFC", f"{within}/{name}".upper().casefold())
