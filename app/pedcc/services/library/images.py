"""List, fetch and change taught images."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from pedcc.errors import Damaged, Invalid, NotFound, some
from pedcc.ml.hyperparameters import MOST_CORRECTIONS
from pedcc.registry.leases import Outdated
from pedcc.registry.library import HeldImage, Library
from pedcc.registry.purging import purge_image
from pedcc.registry.records import image_id
from pedcc.registry.relabelling import change_images
from pedcc.schemas.common import Page
from pedcc.schemas.images import ChangedImages, ImageChanges, ImageInfo, ImageQuery
from pedcc.schemas.tasks import TaskOptions
from pedcc.services.backend import Backend
from pedcc.services.erasing import erase_purged
from pedcc.services.library.doubts import Doubt, rank_doubts
from pedcc.services.tasks.admission import admit_labels
from pedcc.services.versions.snapshots import moving_on
from pedcc.storage.images import file_key, load_image, thumbnail_key

_RETUNING = (
    "The encoder was tuned on a purged image. A tuning is replacing it, and it is erased when that task succeeds."
)


class ImageLibrary:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._library = Library(backend.database)
        self._ranked = lru_cache(4)(partial(rank_doubts, backend))  # so that the next page costs nothing
        self._ranking = threading.Lock()  # it takes a core and the sums' memory

    def page(self, query: ImageQuery) -> Page[ImageInfo]:
        return self._doubtful(query) if query.doubtful else self._library.page(query)

    def get(self, collection: str, image: str) -> ImageInfo:
        return self._library.get(collection, image).info

    def file(self, collection: str, image: str) -> tuple[ImageInfo, bytes]:
        return self._load(collection, image, file_key)

    def thumbnail(self, collection: str, image: str) -> bytes:
        return self._load(collection, image, thumbnail_key)[1]

    def known(self, collection: str, digests: Sequence[str]) -> list[str]:
        """The files that a task would have no use for."""
        if not (setup := self._backend.catalogue.setup(collection)):
            return []
        records = self._backend.records.find([image_id(collection, digest) for digest in digests], setup.encoding)
        needs_files = setup.keep_images or not setup.encoder
        return [record.digest for record in records.values() if record.encoded and (record.folder or not needs_files)]

    def change(self, collection: str, changes: ImageChanges, key_id: str) -> ChangedImages:
        relabel, remove = {entry.id: entry.label for entry in changes.relabel}, sorted(set(changes.remove))
        wishes = Counter(image for image, _ in {*((e.id, e.label) for e in changes.relabel)})
        if unclear := [image for image, count in (wishes + Counter(remove)).items() if count > 1]:
            raise Invalid(f"Each image can have one new label, or be removed. These have more: {some(unclear)}.")
        if not relabel and not remove:
            raise Invalid("Give images to `relabel`, to `remove`, or both.")
        admit = partial(admit_labels, options=TaskOptions(), max_classes=self._backend.settings.max_classes)
        database = self._backend.database
        return change_images(
            database, collection, relabel, remove, key_id=key_id, admit=admit, most_corrections=MOST_CORRECTIONS
        )

    def remove(self, collection: str, image: str, key_id: str, *, purge: bool) -> ChangedImages:
        if not purge:
            return self.change(collection, ImageChanges(remove=[image]), key_id)
        purged = purge_image(self._backend.database, collection, image)
        erase_purged(self._backend, collection, purged)
        warnings = [
            f"The expert {expert_id}, from release 0.1, still holds this image's features. To erase those, purge it."
            for expert_id in purged.summed_in
        ]
        if purged.retunes:
            warnings.append(_RETUNING)
        return ChangedImages(**purged.version.model_dump(), task_id=None, relabelled=0, removed=1, warnings=warnings)

    def _load(self, collection: str, image: str, key_of: Callable[[str, str], str]) -> tuple[ImageInfo, bytes]:
        def kept() -> tuple[HeldImage, str]:
            if not (held := self._library.get(collection, image)).folder:
                raise NotFound("The image's file was not kept. Turn on keep_images, and send it again.")
            return held, key_of(held.folder, held.info.digest)

        held, key = kept()
        try:
            return held.info, load_image(self._backend.store, key)
        except Damaged:
            kept()  # it may have been erased just now
            raise

    def _doubtful(self, query: ImageQuery) -> Page[ImageInfo]:
        doubts, items, at = self._doubts(query.collection), list[ImageInfo](), int(query.cursor or 0)
        while at < len(doubts) and len(items) < query.limit:
            chosen = {doubt.image_id: doubt._asdict() for doubt in doubts[at : at + query.limit - len(items)]}
            for info in self._library.among(query, list(chosen)):
                items.append(ImageInfo(**info.model_dump() | chosen[info.id]))
            at += len(chosen)
        return Page(items=items, next=str(at) if at < len(doubts) else None)

    def _doubts(self, collection: str) -> list[Doubt]:
        catalogue = self._backend.catalogue
        while version := catalogue.latest(collection):
            with self._ranking, suppress(Outdated), moving_on(catalogue, collection, version):
                return self._ranked(version)
        return []
