"""Erase the files that the registry has let go of. What cannot be erased now is found again by the clean-up."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from pedcc.errors import Unavailable
from pedcc.registry import retention, tuned_encoders
from pedcc.registry.purging import Purged
from pedcc.services.backend import Backend
from pedcc.services.versions import sums_cache
from pedcc.storage.files import REVIEWS, erase_working_files, review_keys, task_of
from pedcc.storage.images import erase_all_but, keys_of


def sweep(backend: Backend, task_id: str | None = None) -> None:
    """Erase the records and files that tasks, or this task, left and no version holds."""
    for due in retention.due_sweeps(backend.database, task_id):
        erase_all_but(backend.store, due.task_id, retention.sweep_records(backend.database, due.task_id))
        retention.end_sweeps(backend.database, [due.position])


def erase_purged(backend: Backend, collection: str, purged: Purged) -> None:
    with suppress(Unavailable):
        for key in [*purged.artifacts, *(key for file in purged.files for key in keys_of(*file))]:
            backend.store.delete(key)
        erase_working_files(backend.store, purged.stopped_tasks)
        for task_id in purged.stopped_tasks:
            sweep(backend, task_id)
        sums_cache.erase_stale(backend)
        erase_retired_encoders(backend, collection)
        retention.end_sweeps(backend.database, purged.sweeps)


def erase_retired_encoders(backend: Backend, collection: str | None = None) -> None:
    for key in tuned_encoders.retire(backend.database, collection):
        backend.store.delete(key)
    erase_local_copies(backend)


def erase_local_copies(backend: Backend) -> None:
    """Of the tuned encoders that the registry has let go of. Each gateway and worker has its own."""
    backend.tuned_files.erase_all_but(partial(tuned_encoders.stored_artifacts, backend.database))


def erase_reviewed(backend: Backend, item_ids: Iterable[str]) -> None:
    for key in (key for item in item_ids for key in review_keys(item)):
        backend.store.delete(key)


def erase_unlisted_reviews(backend: Backend) -> None:
    """A file is written after its row, and listed before the registry is asked."""
    stored = {task_of(key) for key, _ in backend.store.listing(REVIEWS)}
    erase_reviewed(backend, stored and stored - backend.reviews.every_item())


def erase_folders(backend: Backend, folders: Iterable[str]) -> None:
    """Of kept images, unless they are in use."""
    for folder in retention.unused_folders(backend.database, list(folders)):
        erase_all_but(backend.store, folder)
