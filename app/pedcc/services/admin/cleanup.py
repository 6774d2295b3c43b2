"""Erase what nothing needs any more. Safe to run in every process at once."""

import time

from pedcc.registry import retention
from pedcc.services.backend import Backend
from pedcc.services.erasing import erase_folders, erase_retired_encoders, erase_unlisted_reviews, sweep
from pedcc.services.periodic import PeriodicJob
from pedcc.services.versions import sums_cache
from pedcc.storage.files import ARTIFACTS, CHECKPOINTS, UPLOADS, task_of
from pedcc.storage.images import IMAGES


def start_cleaning(backend: Backend) -> PeriodicJob:
    return PeriodicJob("clean-up", lambda: clean_up(backend), backend.settings.orphan_seconds / 4)


def clean_up(backend: Backend) -> None:
    """Files are listed before the registry is asked, so that a file is never newer than the answer."""
    store, settings = backend.store, backend.settings
    # An upload is written a moment before its task's row, and only age tells that from an orphan.
    settled = time.time() - settings.orphan_seconds
    uploads, checkpoints, artifacts = (
        [key for key, written in store.listing(folder) if written < settled]
        for folder in (UPLOADS, CHECKPOINTS, ARTIFACTS)
    )
    retention.expire_uploads(backend.database, settings.failed_upload_seconds)
    retention.expire_reports(backend.database, settings.report_seconds)
    erase_retired_encoders(backend)
    backend.reviews.expire()
    erase_unlisted_reviews(backend)
    needed = retention.tasks_with_uploads(backend.database)
    running, published = retention.running_tasks_and_artifacts(backend.database)
    for key in uploads + checkpoints:
        if task_of(key) not in needed:
            store.delete(key)
    for key in artifacts:
        if task_of(key) not in running and key not in published:
            store.delete(key)
    sums_cache.erase_stale(backend)
    sweep(backend)
    # A backup that is being restored has its files before its records.
    unused = retention.unused_folders(backend.database, store.folders(IMAGES))
    erase_folders(backend, [f for f in unused if all(at < settled for _, at in store.listing(f"{IMAGES}/{f}"))])
