"""Work out each image's label and split from where it lies. What is ambiguous is refused."""

from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile
from typing import Literal, NamedTuple

from pedcc.errors import Invalid, some
from pedcc.ml.batches.tables import Row
from pedcc.names import clean_label

Split = Literal["train", "validation", "test"]
LabelsFrom = Literal["top", "parent"]
Folder = tuple[str, ...]

SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


class Place(NamedTuple):
    label: str
    split: Split


def folder_of(name: str) -> Folder:
    return tuple(name.split("/")[:-1])


def places_from_table(names: Collection[str], rows: Mapping[str, Row]) -> dict[str, Place]:
    """The place of each image, by name."""
    if unlabelled := [name for name in names if name not in rows or not rows[name].label]:
        raise Invalid(
            f"The label table gives no label for {some(unlabelled)}. Give each image a row with a label, "
            "or leave it out."
        )
    shared = _shared_depth(map(folder_of, names))
    places = {}
    for name in names:
        folder, (label, stated) = folder_of(name), rows[name]
        if stated and stated.lower() not in SPLITS:
            raise Invalid(f"The label table puts {name!r} in the split {stated!r}. Use train, validation or test.")
        # The image's own folder can be a split here, unless it is just named after the class.
        depth = _split_depth(folder[:-1] if folder[-1:] == (label,) else folder, shared, frozenset())
        split = stated or ("train" if depth is None else folder[depth])
        places[name] = Place(str(label), SPLITS[split.strip().lower()])
    return places


def places_from_folders(
    examples: Mapping[Folder, str], labels_from: LabelsFrom | None, label: str | None
) -> dict[Folder, Place]:
    """The place of the images in each folder. `examples` names one image of each, for messages."""
    shared = _shared_depth(examples)
    depths = {folder: _split_depth(folder, shared, examples.keys()) for folder in examples}
    splits = {folder: SPLITS[folder[at].strip().lower()] for folder, at in depths.items() if at is not None}
    if splits and len(splits) < len(examples):
        if not (labels_from or label) or set(splits.values()) != {"train"}:
            raise Invalid(_beside_splits(examples, splits))
        depths = dict.fromkeys(examples)  # `train` is then a class with folders of its own
    paths = {folder: folder if at is None else folder[:at] + folder[at + 1 :] for folder, at in depths.items()}
    labels = dict.fromkeys(examples, label) if label else _labels(paths, examples, labels_from)
    return {folder: Place(labels[folder], splits.get(folder, "train")) for folder in examples}


def _shared_depth(folders: Iterable[Folder]) -> int:
    """How many leading folders all have in common: the wrappers."""
    return len(list(takewhile(lambda steps: len(set(steps)) == 1, zip(*set(folders), strict=False))))


def _split_depth(folder: Folder, shared: int, classes: Collection[Folder]) -> int | None:
    """Where the split is: the first below the wrappers, else the last among them."""
    for depth in (*range(shared, len(folder)), *reversed(range(min(shared, len(folder))))):
        if folder[depth].strip().lower() in SPLITS and folder[: depth + 1] not in classes:
            return depth
    return None


def _labels(
    paths: Mapping[Folder, Folder], examples: Mapping[Folder, str], labels_from: LabelsFrom | None
) -> dict[Folder, str]:
    shared = _shared_depth(paths.values())
    stray = [examples[folder] for folder, path in paths.items() if len(path) == shared]
    if shared and (labels_from or len(stray) == len(paths)) and stray:
        shared -= 1  # the innermost wrapper holds images, so it is a class
    elif stray:
        way_out = " If the folder around them is a class, set the option labels_from to top or parent."
        raise Invalid(
            f"These images have no label, as they lie in no class folder: {some(stray)}. "
            f"Move each into a folder named after its class, or send them with one label.{way_out if shared else ''}"
        )
    top = {folder: clean_label(path[shared]) for folder, path in paths.items()}
    if labels_from == "top":
        return top
    parent = {folder: clean_label(path[-1]) for folder, path in paths.items()}
    if not labels_from and top != parent:
        nested = next(examples[folder] for folder in paths if top[folder] != parent[folder])
        raise Invalid(
            f"Folders are nested, as in {nested!r}, so the labels are ambiguous. Set the option labels_from: "
            f"'top' gives {some(sorted(top.values()))}; 'parent' gives {some(sorted(parent.values()))}."
        )
    return parent


def _beside_splits(examples: Mapping[Folder, str], splits: Mapping[Folder, Split]) -> str:
    inside = next(name for folder, name in examples.items() if folder in splits)
    outside = [name for folder, name in examples.items() if folder not in splits]
    message = (
        f"Some images lie in split folders, such as {inside!r}, and these have no split or no label: {some(outside)}. "
        "Put each under SPLIT/LABEL/, or leave them out."
    )
    only_train = set(splits.values()) == {"train"}
    return f"{message} If 'train' is a class, set the option labels_from." if only_train else message
