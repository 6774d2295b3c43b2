"""What the names of folders, tables and columns usually mean."""

import re
from functools import lru_cache
from typing import Literal

Split = Literal["train", "validation", "test"]

# These are splits even when they wrap the whole upload.
PLAIN_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}
_SPLITS: dict[str, Split] = PLAIN_SPLITS | {
    "trainval": "train",
    "dev": "validation",
    "devel": "validation",
    "validate": "validation",
    "tests": "test",
    "eval": "test",
    "evaluation": "test",
    "holdout": "test",
    "heldout": "test",
}
_WRAPPER = "images?|imgs?|data|datasets?|files|uploads?"  # never a class
_CONTAINER = f"{_WRAPPER}|photos?|pictures?|pics|sets?|splits?|export|archive|media|jpe?g|jpgs|pngs?|pred|predict"
_CONTAINER_WORD = re.compile(_CONTAINER)
_FILLER = re.compile(f"{_CONTAINER}|seg|raw|all|public|private|final|extra|samples?|v|\\d+")
_JOINED = re.compile(f"^({'|'.join(_SPLITS)})({_CONTAINER})$")  # `testset`
_PORTION = re.compile(r"(.* )?(part|batch|chunk|shard|fold|folder|set|images|day|week|session|upload) \d+")
_NO_LABEL = re.compile(
    r"(un ?label+ed|no ?labels?|not label+ed|unannotated)( (images|data|set|photos))?|nan"
    r"|ground ?truth"  # where MVTec AD and sets like it keep their masks
)
_ABOUT_LABELS = re.compile(r"label|class|annot|truth|metadata|target|solution|\bgt\b")


def words(name: str) -> list[str]:
    """`segTrain_2` gives seg, train and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    found = re.findall(r"\d+|[^\W\d_]+", re.sub(r"\b(hold|held)[ _-]out", r"\1out", spaced))
    return [part for word in found for part in _JOINED.split(word) if part]


@lru_cache(maxsize=4096)
def split_and_rest(name: str) -> tuple[Split | None, tuple[str, ...]]:
    """The split that a name mentions, and its words that say something else: `cars_test_2` gives test and cars."""
    found = words(name)
    rest = (word for word in found if not (word in _SPLITS or _FILLER.fullmatch(word)))
    return next((_SPLITS[word] for word in found if word in _SPLITS), None), tuple(rest)


def split_named(name: str) -> Split | None:
    """Of `dev`, `test1` or `Training Data`, but not of `test_tube`."""
    split, rest = split_and_rest(name)
    return None if rest else split


def ends_in_split(name: str) -> Split | None:
    return _SPLITS.get("".join(words(name)[-1:]))


@lru_cache(maxsize=4096)
def is_container(name: str) -> bool:
    """Whether a name such as `images` says only that files are in there."""
    return split_and_rest(name) == (None, ()) and any(map(_CONTAINER_WORD.fullmatch, words(name)))


def is_wrapper(name: str) -> bool:
    """`photos` can be a class beside `drawings`, but `images` and `data` are none anywhere."""
    return is_container(name) and any(re.fullmatch(_WRAPPER, word) for word in words(name))


def is_leftover(name: str) -> bool:
    return set(split_and_rest(name)[1]) <= {"other", "others", "misc", "examples", "docs", "masks"}


def is_portion(name: str) -> bool:
    """Whether a name such as `part_2` numbers a share of the files."""
    return bool(_PORTION.fullmatch(" ".join(words(name))))


@lru_cache(maxsize=4096)
def means_no_label(name: str) -> bool:
    return bool(_NO_LABEL.fullmatch(re.sub(r"[\s_-]+", " ", name.lower()).strip()))


def is_about_labels(file: str) -> bool:
    stem = stem_of(file)
    return bool(_ABOUT_LABELS.search(" ".join(words(stem))) or split_named(stem))


def stem_of(file: str) -> str:
    return re.sub(r"(\.tar)?\.[a-z][a-z0-9]{1,5}$", "", file.rpartition("/")[2], flags=re.IGNORECASE)


def ending_of(file: str) -> str:
    return file.rpartition(".")[2].lower() if "." in file else ""
