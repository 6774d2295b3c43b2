"""What is known of an upload without its images' bytes. Labels and splits are worked out from this alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from pedcc.datasets.vocabulary import Split, ending_of

Folder = tuple[str, ...]

TABLE_ENDINGS = frozenset({"csv", "tsv", "jsonl", "ndjson"})
TEXT_ENDINGS = TABLE_ENDINGS | {"json", "txt", "xml", "md"}
WORKBOOK_ENDINGS = frozenset({"xlsx", "xlsm", "xlsb", "xls", "ods", "numbers", "parquet", "feather", "mat", "rds"})


@dataclass(eq=False)
class Source:
    """One archive, or the loose files together."""

    name: str  # empty for the loose files
    images: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # every file that is not a usable image
    texts: dict[str, bytes] = field(default_factory=dict)  # those of the others that may say something of labels

    @property
    def root(self) -> str:
        """The top folder, with its slash, if that holds every image."""
        tops = {folder_of(name)[:1] for name in self.images}
        return "".join(f"{top}/" for top in tops.pop()) if len(tops) == 1 else ""

    def prefixed(self, message: str) -> str:
        return f"{self.name}: {message}" if self.name else message


class File(NamedTuple):
    source: Source
    name: str


class Place(NamedTuple):
    label: str
    split: Split


def may_hold_labels(name: str) -> bool:
    return ending_of(name) in TEXT_ENDINGS or ending_of(name) in WORKBOOK_ENDINGS


def folder_of(name: str) -> Folder:
    return tuple(name.split("/")[:-1])


def shared_depth(folders: Iterable[Folder]) -> int:
    """How many leading folders all have in common: the wrappers."""
    return len(list(takewhile(lambda steps: len(set(steps)) == 1, zip(*set(folders), strict=False))))
