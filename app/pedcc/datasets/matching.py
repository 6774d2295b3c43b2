"""Find the file that a row of a table means, in a time that does not grow with the number of files."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from pedcc.datasets.sources import File, Folder, Source, folder_of, may_hold_labels
from pedcc.datasets.splits import Splits
from pedcc.datasets.vocabulary import Split, stem_of
from pedcc.names import tidy_name

IMAGE_ENDING = re.compile(r"\.(jpe?g|jfif|png|webp|avif|hei[cf]|tiff?|bmp|gif|p[gpn]m)$", re.IGNORECASE)

_MOST_STEPS = 5  # of a path's end that are compared
_NUMBER = re.compile(r"(?:^|(?<=/))0*(\d+)(\.0)?$")  # spreadsheets drop zeros, and pandas adds one
_UPLOAD_PREFIX = re.compile(r"(?:^|(?<=/))[0-9a-f]{8}-(?=[^/]+$)")  # Label Studio's


def _bare(name: str) -> str:
    return IMAGE_ENDING.sub("", name).casefold()


def _loose(name: str) -> str:
    return _NUMBER.sub(r"\1", _UPLOAD_PREFIX.sub("", _bare(unquote(name))))


_SPELLINGS: tuple[Callable[[str], str], ...] = (str, str.casefold, _bare, _loose)


class Match(NamedTuple):
    files: Sequence[File]  # several when the row is ambiguous
    distance: int  # 0 for the very name; a closer row outranks a farther one


NO_MATCH = Match((), 0)


class Scope:
    """The files that a table can mean. Each index is built when a row first needs it."""

    def __init__(self, files: Sequence[File], splits: Splits) -> None:
        self._files = files
        self._splits = splits
        self._exact = {file.name: file for file in files}
        self._one_source = len({file.source for file in files}) == 1
        self._folders = {step.casefold() for folder in {folder_of(file.name) for file in files} for step in folder}
        self._indexes: dict[tuple[int, int], dict[str, list[File]]] = {}
        self._narrowed: dict[tuple[int, int, str, Split], list[File]] = {}

    def find(self, cell: str, table: File, split: Split) -> Match:
        """`split` settles between `train/1.jpg` and `test/1.jpg`."""
        name, folder = tidy_name(cell.strip()), table.name.rpartition("/")[0]
        exact = self._exact.get(f"{folder}/{name}" if folder else name)
        if exact and self._one_source:
            return Match([exact], 0)
        steps = name.split("/")
        # A row's folders may be from another computer. If the upload has its folder, it means no file elsewhere.
        fewest = 2 if len(steps) > 1 and steps[-2].casefold() in self._folders else 1
        for length in range(min(len(steps), _MOST_STEPS), fewest - 1, -1):
            for number, spelling in enumerate(_SPELLINGS):
                key = spelling("/".join(steps[-length:]))
                if files := self._index(length, number).get(key):
                    if len(files) > 1:
                        files = self._in_split((length, number, key, split), files)
                    return Match(files, 1 + number + len(_SPELLINGS) * (len(steps) - length))
        return NO_MATCH

    def _index(self, length: int, spelling: int) -> dict[str, list[File]]:
        if (length, spelling) not in self._indexes:
            index = self._indexes[length, spelling] = defaultdict(list)
            for file in self._files:
                steps = file.name.split("/")
                if len(steps) < length:  # `train/1.jpg` is also the `1.jpg` of train.zip
                    steps.insert(0, stem_of(file.source.name))
                index[_SPELLINGS[spelling]("/".join(steps[-length:]))].append(file)
        return self._indexes[length, spelling]

    def _in_split(self, key: tuple[int, int, str, Split], files: list[File]) -> list[File]:
        if key not in self._narrowed:
            within = [file for file in files if (self._split_of(file) or "train") == key[-1]]
            self._narrowed[key] = within or files
        return self._narrowed[key]

    def _split_of(self, file: File) -> Split | None:
        return self._splits.of(file.source, folder_of(file.name))


class Scopes:
    """A table speaks of the nearest folder around it that holds images, or else of the whole upload."""

    def __init__(self, sources: Sequence[Source], splits: Splits) -> None:
        """`sources` are those that hold images."""
        self._splits = splits
        self._sources = sources
        self._scopes: dict[tuple[Source, Folder] | None, Scope] = {}
        self._under: dict[tuple[Source, Folder] | None, list[File]] = defaultdict(list)

    def around(self, table: File) -> Scope:
        if not self._under:
            self._gather()
        folder = folder_of(table.name)
        nearest = ((table.source, folder[:depth]) for depth in range(len(folder), -1, -1))
        key = next((key for key in nearest if key in self._under), None)
        if key not in self._scopes:
            self._scopes[key] = Scope(self._under[key], self._splits)
        return self._scopes[key]

    def _gather(self) -> None:
        for source in self._sources:
            with_texts = {folder[:depth] for folder in set(map(folder_of, source.texts)) for depth in _depths(folder)}
            unusable = (name for name in source.others if IMAGE_ENDING.search(name) and not may_hold_labels(name))
            for name in dict.fromkeys([*source.images, *unusable]):
                file, folder = File(source, name), folder_of(name)
                self._under[None].append(file)
                for depth in _depths(folder):
                    if folder[:depth] in with_texts:
                        self._under[source, folder[:depth]].append(file)


def _depths(folder: Folder) -> range:
    return range(min(len(folder), 100) + 1)
