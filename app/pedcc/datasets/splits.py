"""Tell which folders and archives are splits. A name is judged beside the upload's other names."""

from collections import defaultdict
from collections.abc import Sequence

from pedcc.datasets.sources import Folder, Source, folder_of, shared_depth
from pedcc.datasets.vocabulary import (
    PLAIN_SPLITS,
    Split,
    ends_in_split,
    is_container,
    split_and_rest,
    split_named,
    stem_of,
)


class Splits:
    def __init__(self, sources: Sequence[Source]) -> None:
        """`sources` are those that hold images."""
        folders = {source: set(map(folder_of, source.images)) for source in sources}
        self._steps = {source: {step for folder in folders[source] for step in folder} for source in sources}
        self._wrappers = {source: min(folders[source])[: shared_depth(folders[source])] for source in sources}
        self._everywhere = set.intersection(*map(set, self._wrappers.values())) if sources else set()
        self._mentioned: defaultdict[tuple[str, ...], set[Split | None]] = defaultdict(set)
        for source in sources:
            for split, rest in map(split_and_rest, {stem_of(source.name), *self._steps[source]}):
                self._mentioned[rest].add(split)
        self._archives = {source: self._of_archive(source) for source in sources}

    def named(self, name: str) -> Split | None:
        """`cars_test` is a split beside `cars_train` or `cars`, and `test_tube` is none."""
        split, rest = split_and_rest(name)
        if not split or not rest:
            return split
        others = self._mentioned[rest] - {split}
        return split if others - {None} or (others and split != "train" and ends_in_split(name)) else None

    def is_class_like(self, name: str) -> bool:
        return not (self.named(name) or is_container(name))

    def depth(self, source: Source, folder: Folder) -> int | None:
        """Where the split is: the first below the wrappers, else the last among them."""
        shared = len(self._wrappers[source])
        for depth in (*range(shared, len(folder)), *reversed(range(min(shared, len(folder))))):
            step = folder[depth]
            if self.named(step) and (step not in self._everywhere or step.strip().lower() in PLAIN_SPLITS):
                return depth
        return None

    def of(self, source: Source, folder: Folder) -> Split | None:
        depth = self.depth(source, folder)
        if depth is not None:
            return self.named(folder[depth])
        return self._archives[source] if len(self._archives) > 1 else None

    def _of_archive(self, source: Source) -> Split | None:
        stem = stem_of(source.name)
        if self._steps[source] == {stem}:  # it is named after its one folder, which is judged as a folder
            return None
        return self.named(stem) or ends_in_split(stem)

    def unheeded(self) -> str | None:
        """A name around the whole upload that would hold it out, had anything been sent beside it."""
        names = [*sorted(self._everywhere), *(stem_of(source.name) for source in self._steps if len(self._steps) == 1)]
        return next((name for name in names if split_named(name) in ("validation", "test")), None)
