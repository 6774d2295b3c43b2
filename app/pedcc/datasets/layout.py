"""Work out each image's label and split from the folders it lies in. What is ambiguous is refused."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pedcc.datasets.sources import Folder, Place, Source, folder_of, shared_depth
from pedcc.datasets.splits import Splits
from pedcc.datasets.vocabulary import PLAIN_SPLITS, Split, ends_in_split, is_leftover, is_wrapper, means_no_label
from pedcc.errors import Invalid, some
from pedcc.names import clean_label

LabelsFrom = Literal["top", "parent"]

_DEEPEST = 100  # folders inside each other; the work on one path grows with the square of this


class Layout:
    """The folders of one source."""

    def __init__(self, source: Source, splits: Splits, beside_classes: bool) -> None:
        """`beside_classes` says that other sources are one class folder each."""
        self._source = source
        self._splits = splits
        self._counts = Counter(map(folder_of, source.images))
        self._examples = {folder_of(name): name for name in source.images}
        if any(len(folder) > _DEEPEST for folder in self._counts):
            raise Invalid(source.prefixed(f"Folders are nested more than {_DEEPEST} deep."))
        folders = [folder for folder in self._counts if folder and not means_no_label(folder[-1])]
        nodes = {folder[: depth + 1] for folder in folders for depth in range(len(folder))}
        self._class_like_in = Counter(node[:-1] for node in nodes if splits.is_class_like(node[-1]))
        # A folder named `train` or `photos` is a class only where it lies among other classes.
        with_classes = {folder[:-1] for folder in folders if splits.is_class_like(folder[-1])}
        lone_class = beside_classes and len(self._counts) == 1
        self._classes = {
            folder[-1]
            for folder in folders
            if (lone_class or folder[:-1] in with_classes)
            and self._class_like_in[folder] < 2
            and not is_wrapper(folder[-1])
        }

    def under_one_label(self, label: str) -> dict[Folder, Place]:
        several = len(self._counts) > 1
        return {folder: Place(label, self._split(folder, several) or "train") for folder in self._counts}

    def places(self, labels_from: LabelsFrom | None) -> dict[Folder, Place]:
        """The place of the images in each folder. A folder that gives no label is left out."""
        shared = shared_depth(self._counts)
        folders = [
            folder
            for folder in self._counts
            if not any(map(means_no_label, (*folder[shared:], *folder[-1:]))) and self._without_container(folder)
        ]
        paths = {folder: self._path(folder) for folder in folders}
        inside = {folder for folder in folders if self._splits.depth(self._source, self._above(folder)) is not None}
        if inside and len(inside) < len(folders):
            if labels_from == "top" and self._may_be_classes(inside):
                whole = self._labels({folder: self._without_container(folder) for folder in folders}, labels_from)
                return {folder: Place(label, "train") for folder, label in whole.items()}
            paths = self._beside_splits(paths, inside, labels_from)
        labels = self._labels(paths, labels_from)
        if not labels_from and self._are_splits(set(labels.values())):
            raise self._many_stray([folder for folder, label in labels.items() if self._splits.named(label)])
        places = {}
        for folder, label in labels.items():
            # With `parent`, what lies above the class is no class, so `new_test` there can only be a split.
            above = map(ends_in_split, folder[shared:-1] if labels_from == "parent" else ())
            places[folder] = Place(label, self._split(folder, True) or next(filter(None, above), None) or "train")
        # Loaders that insist on class folders make people put a competition's test images in `test/unknown`.
        if {place.label.lower() for place in places.values() if place.split == "test"} == {"unknown"}:
            taught = {place.label for place in places.values() if place.split == "train"}
            places = {f: place for f, place in places.items() if place.split != "test" or place.label in taught}
        if len(set(labels.values())) == 1:  # such as `images` beside `masks`
            stray = [
                folder for folder in self._counts if folder not in paths and (not folder or is_wrapper(folder[-1]))
            ]
            if self._images_in(stray) >= max(2, self._images_in(places)):
                raise self._many_stray(stray)
        return places

    def _are_splits(self, labels: set[str]) -> bool:
        """One more folder, such as `sample` or `other`, does not make classes of `train` and `test`."""
        splits = {self._splits.named(label) for label in labels} - {None}
        others = [label for label in labels if self._splits.is_class_like(label)]
        return (
            "train" in splits and len(splits) > 1 and (len(splits) > 2 > len(others) or all(map(is_leftover, others)))
        )

    def _images_in(self, folders: Iterable[Folder]) -> int:
        return sum(self._counts[folder] for folder in folders)

    def _many_stray(self, stray: Sequence[Folder]) -> Invalid:
        return Invalid(
            f"Many images have no label, as they lie in no class folder: {some(map(self._examples.__getitem__, stray))}"
            ". Move each into a folder named after its class. If all images show one class, send them with a label."
        )

    def _above(self, folder: Folder) -> Folder:
        """The steps that may be a split."""
        return folder[:-1] if folder and folder[-1] in self._classes else folder

    def _split(self, folder: Folder, own_name_counts: bool) -> Split | None:
        return self._splits.of(self._source, self._above(folder) if own_name_counts else folder[:-1])

    def _without_container(self, folder: Folder) -> Folder:
        """`Banana/images` beside `Lime/images` is `Banana`. `images` alone, or `set/images`, is nothing."""
        if not folder or folder[-1] in self._classes or self._splits.is_class_like(folder[-1]):
            return folder
        in_class = len(folder) > 1 and self._splits.is_class_like(folder[-2]) and self._class_like_in[folder[:-2]] > 1
        return folder[:-1] if in_class else ()

    def _path(self, folder: Folder) -> Folder:
        """Without the split, and without wrappers such as the second `train` of `train/train/Banana`."""
        *above, last = self._without_container(folder)
        split = self._splits.depth(self._source, tuple(above))
        kept = (
            step
            for depth, step in enumerate(above)
            if depth != split and (self._splits.is_class_like(step) or self._class_like_in[folder[:depth]])
        )
        return (*kept, last)

    def _may_be_classes(self, inside: set[Folder]) -> bool:
        """Whether a `train` or a `dev` with folders of its own may be one class among others."""
        names = {folder[self._splits.depth(self._source, folder) or 0].strip().lower() for folder in inside}
        return len(names) == 1 and PLAIN_SPLITS.get(min(names), "train") == "train"

    def _beside_splits(
        self, paths: Mapping[Folder, Folder], inside: set[Folder], labels_from: LabelsFrom | None
    ) -> dict[Folder, Folder]:
        """A folder of pictures beside the splits has no label. Class folders there have no split."""
        within = {folder: path for folder, path in paths.items() if folder in inside}
        outside = [folder for folder in paths if folder not in inside]
        labels = {path[-1] for path in within.values()}
        if labels_from == "parent" and self._may_be_classes(inside):
            return dict(paths)
        several = len(outside) > 1 or len(labels) == 1
        if any(paths[folder][-1] in labels for folder in outside) or (several and self._may_be_classes(inside)):
            raise Invalid(
                f"Some images lie in split folders, such as {self._examples[min(inside)]!r}, and these lie in none: "
                f"{some(map(self._examples.__getitem__, outside))}. Put each under train/LABEL/, val/LABEL/ or "
                "test/LABEL/, or leave them out. A class that is named like a split must hold its images directly."
            )
        return within

    def _labels(self, paths: Mapping[Folder, Folder], labels_from: LabelsFrom | None) -> dict[Folder, str]:
        shared = shared_depth(paths.values())
        while stray := [folder for folder, path in paths.items() if len(path) == shared]:
            deeper = {folder: path for folder, path in paths.items() if len(path) > shared}
            loose, rest = self._images_in(stray), self._images_in(deeper)
            one_folder = len({path[shared] for path in deeper.values()}) == 1
            if not deeper or (labels_from and (loose > rest or one_folder)):
                shared -= 1  # the innermost wrapper holds the images, so it is a class
                break
            if loose > rest or (one_folder and (loose > 1 or rest == 1)):  # it may be a class with a folder inside
                raise self._many_stray(stray)
            paths, shared = deeper, shared_depth(deeper.values())
        top = {folder: clean_label(path[shared]) for folder, path in paths.items()}
        if labels_from == "top":
            return top
        parent = {folder: clean_label(path[-1]) for folder, path in paths.items()}
        if not labels_from and top != parent:
            nested = next(self._examples[folder] for folder in paths if top[folder] != parent[folder])
            raise Invalid(
                f"Folders are nested, as in {nested!r}, so the labels are ambiguous. Set the option labels_from: "
                f"'top' gives {some(sorted(top.values()))}; 'parent' gives {some(sorted(parent.values()))}."
            )
        return parent


def layouts(sources: Sequence[Source], splits: Splits) -> dict[Source, Layout]:
    """`pedcc learn bus/ train/` sends each class as a source of its own, so such sources are each other's company."""
    folders = {source: set(map(folder_of, source.images)) for source in sources}
    only = {source: min(found) for source, found in folders.items() if len(found) == 1}
    lone = [folder[-1] for source, folder in only.items() if folder and not splits.of(source, folder)]
    beside_classes = any(splits.is_class_like(name) and not means_no_label(name) for name in lone)
    return {source: Layout(source, splits, beside_classes) for source in sources}
