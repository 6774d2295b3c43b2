"""Take an upload in: read it, store it, and queue its task."""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, NamedTuple

from pedcc.errors import Invalid, Unavailable
from pedcc.ml.batches.limits import Allowance
from pedcc.ml.batches.members import Member, decode_name
from pedcc.ml.batches.pack import Manifest
from pedcc.ml.batches.reader import BatchReader
from pedcc.ml.encoders.spec import EncoderSpec
from pedcc.ml.images import Decoder
from pedcc.registry.tasks import Account, NewTask
from pedcc.schemas.tasks import Task, TaskOptions
from pedcc.services.admission import admit_labels
from pedcc.services.backend import Backend
from pedcc.storage.files import upload_key


class SentFile(NamedTuple):
    name: bytes  # as sent: its encoding is an option of the task
    size: int
    open: Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Upload:
    archives: Sequence[SentFile]
    files: Sequence[SentFile]
    label: str | None
    options: TaskOptions


class Intake:
    def __init__(self, backend: Backend, decoder: Decoder, encoder: EncoderSpec, on_queued: Callable[[], None]) -> None:
        """`encoder` is the one that a new collection gets."""
        self._backend = backend
        self._decoder = decoder
        self._encoder = encoder
        self._on_queued = on_queued
        self._readers = asyncio.Semaphore(4)  # each holds a whole file in memory

    def check_room(self) -> None:
        limit = self._backend.settings.max_queued_tasks
        if self._backend.tasks.counts().get("queued", 0) >= limit:
            raise Unavailable(f"{limit:,} tasks are already waiting (PEDCC_MAX_QUEUED_TASKS).")

    async def submit(self, collection: str, upload: Upload, idempotency_key: str | None) -> Task:
        async with self._readers:
            return await asyncio.to_thread(self._submit, collection, upload, idempotency_key)

    def _submit(self, collection: str, upload: Upload, idempotency_key: str | None) -> Task:
        if not upload.archives and not upload.files:
            raise Invalid("The request has no files. Send `archive` parts, or `files` parts named LABEL/NAME.")
        backend, task_id = self._backend, uuid.uuid4().hex
        with backend.store.writing(upload_key(task_id)) as pack:
            manifest, fingerprint = self._read(upload, pack)
            training = [sample.label for sample in manifest.samples if sample.split == "train"]
            admit_labels(training, backend.catalogue.labels(collection), upload.options, backend.settings.max_classes)
            encoder = backend.catalogue.encoder(collection) or self._encoder.to_json()
        # If this fails the row may yet have been committed, so the upload is left to the clean-up.
        task = backend.tasks.add(
            NewTask(task_id, collection, upload.options, encoder, fingerprint, idempotency_key),
            Account(len(training), sorted(set(training)), list(manifest.skipped), []),
        )
        if task.id != task_id:
            backend.store.delete(upload_key(task_id))
        self._on_queued()
        return task

    def retry(self, task_id: str) -> Task:
        self.check_room()
        task = self._backend.tasks.retry(task_id)
        self._on_queued()
        return task

    def _read(self, upload: Upload, pack: IO[bytes]) -> tuple[Manifest, str]:
        settings, options = self._backend.settings, upload.options
        loose_bytes = sum(file.size for file in upload.files)
        reader = BatchReader(
            pack,
            self._decoder,
            Allowance(settings.max_task_files, settings.max_task_bytes, settings.max_image_bytes, unpacked=loose_bytes),
            label=upload.label,
            labels_from=options.labels_from,
            name_encoding=options.name_encoding,
        )
        for archive in upload.archives:
            reader.add_archive(archive.name.decode(errors="replace"), archive.open(), archive.size)
        reader.add_files(_member(file, options.name_encoding) for file in upload.files)
        return reader.finish(), reader.fingerprint(options.model_dump_json(exclude_defaults=True))


def _member(file: SentFile, encoding: str) -> Member:
    return Member(decode_name(file.name, encoding), file.size, lambda: file.open().read())
