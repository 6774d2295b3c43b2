"""Take an upload in: read it, store it, and queue its task."""

import asyncio
import os
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from pedcc.datasets.limits import Allowance
from pedcc.datasets.members import Member, SentFile, decode_name
from pedcc.datasets.pack import Manifest, Sample, write_manifest
from pedcc.datasets.reader import BatchReader
from pedcc.errors import Conflict, Invalid, some
from pedcc.imaging.decoder import Decoder
from pedcc.ml.encoders.spec import EncoderSpec, spec_to_json
from pedcc.registry.catalogue import Setup
from pedcc.registry.planning import plan_now
from pedcc.registry.tasks import NewTask, TaskSummary
from pedcc.registry.tuned_encoders import artifact_of, erased, lineage
from pedcc.schemas.common import CollectionQuery
from pedcc.schemas.tasks import EvaluationQuery, Kind, Preview, Skipped, Task, TaskOptions
from pedcc.services.backend import Backend
from pedcc.services.tasks.admission import admit_labels, check_room, choose_recipe, lesson_of
from pedcc.services.tasks.dispatcher import Dispatcher
from pedcc.services.versions.snapshots import nothing_taught
from pedcc.storage.files import upload_key


@dataclass(frozen=True)
class Upload:
    archives: Sequence[SentFile]
    files: Sequence[SentFile]
    label: str | None
    options: TaskOptions


class Labelled(NamedTuple):
    name: str
    label: str
    read: Callable[[], bytes]


class Intake:
    def __init__(self, backend: Backend, decoder: Decoder, encoder: EncoderSpec | None, dispatcher: Dispatcher) -> None:
        """`encoder` is the one that a new collection gets."""
        self._backend = backend
        self._decoder = decoder
        self._encoder = encoder
        self._dispatcher = dispatcher
        self._readers = asyncio.Semaphore(4)  # each holds a whole file in memory

    def check_room(self) -> None:
        check_room(self._backend)

    async def submit(self, query: CollectionQuery, upload: Upload, idempotency_key: str | None, key_id: str) -> Task:
        """An EvaluationQuery asks for the upload to be scored, not learned."""
        async with self._readers:
            return await asyncio.to_thread(self._submit, query, upload, idempotency_key, key_id)

    def _submit(self, query: CollectionQuery, upload: Upload, idempotency_key: str | None, key_id: str) -> Task:
        if not upload.archives and not upload.files:
            raise Invalid("The request has no files. Send `archive` parts, or `files` parts named LABEL/NAME.")
        backend, task_id = self._backend, uuid.uuid4().hex
        evaluation = self._pinned(query, upload.options) if isinstance(query, EvaluationQuery) else None
        encoder, _, keep, *_ = self._setup(query.collection)
        with backend.store.writing(upload_key(task_id)) as pack:
            reader, manifest = self._read(upload, pack, query)
            if evaluation:
                labels = [sample.label for sample in manifest.to_score()]
            else:
                labels = self._admitted(manifest, query.collection, upload.options, encoder is not None)
        # If this fails the row may yet have been committed, so the upload is left to the clean-up.
        fingerprint = reader.fingerprint(
            upload.options.model_dump_json(exclude_defaults=True) + query.model_dump_json()
        )
        asked = upload.options, evaluation, encoder, fingerprint, idempotency_key
        kind: Kind = "evaluate" if evaluation else "learn"
        task = backend.tasks.add(
            NewTask(task_id, query.collection, *asked, key_id, keep, backend.settings.tuning, kind),
            TaskSummary(len(labels), sorted(set(labels)), list(manifest.skipped), reader.warnings),
        )
        if task.id != task_id:
            backend.store.delete(upload_key(task_id))
        self._dispatcher.dispatch()
        return task

    def submit_labelled(self, collection: str, images: Sequence[Labelled], key_id: str) -> Task:
        """For different images that the service has read before. Their names say nothing of their labels."""
        self.check_room()
        backend, task_id, manifest, options = self._backend, uuid.uuid4().hex, Manifest(), TaskOptions()
        encoder, _, keep, *_ = self._setup(collection)
        with backend.store.writing(upload_key(task_id)) as pack:
            for name, label, read in images:
                manifest.samples.append(Sample(name, label, "train", pack.tell(), pack.write(read())))
            write_manifest(pack, manifest)
            labels = self._admitted(manifest, collection, options, encoder is not None)
        new = NewTask(task_id, collection, options, None, encoder, "", None, key_id, keep, backend.settings.tuning)
        task = backend.tasks.add(new, TaskSummary(len(labels), sorted(set(labels)), [], []))
        self._dispatcher.dispatch()
        return task

    async def preview(self, query: CollectionQuery, upload: Upload) -> Preview:
        def read() -> Preview:
            with Path(os.devnull).open("wb") as nowhere:
                reader, manifest = self._read(upload, nowhere, query)
            lesson = lesson_of(query.collection, manifest, reader.digests(), upload.options)
            made, counts = plan_now(self._backend.database, query.collection, lesson, None)[1], Counter[str]()
            counts.update(sent.label for sent in lesson.images)
            skipped = [Skipped(**skip._asdict()) for skip in manifest.skipped]
            return Preview(
                classes=dict(sorted(counts.items())),
                held_out=len(manifest.samples) - counts.total(),
                already_taught=len(made.unchanged),
                relabelled=len(made.moved),
                removed=[
                    row["name"] or f"{row['images']:,} images of {made.labels[row['class_id']]!r}, from release 0.1"
                    for row in made.removed
                ],
                skipped=skipped,
                warnings=reader.warnings,
            )

        async with self._readers:
            return await asyncio.to_thread(read)

    def retry(self, task_id: str) -> Task:
        self.check_room()
        task = self._backend.tasks.retry(task_id)
        self._dispatcher.dispatch()
        return task

    def _setup(self, collection: str) -> Setup:
        default = Setup(spec_to_json(self._encoder), None, self._backend.settings.keep_images)
        return self._backend.catalogue.setup(collection) or default

    def _admitted(self, manifest: Manifest, collection: str, options: TaskOptions, has_encoder: bool) -> list[str]:
        """The label of each training image."""
        labels = [sample.label for sample in manifest.samples if sample.split == "train"]
        if manifest.samples and not labels:
            raise Invalid(
                "Every usable image lies in a validation or test folder, and those are only scored. "
                "Send labelled training images with them, or score them with an evaluation."
            )
        choose_recipe(options, has_encoder, set(labels))
        admit_labels(labels, self._backend.catalogue.labels(collection), options, self._backend.settings.max_classes)
        return labels

    def _pinned(self, query: EvaluationQuery, options: TaskOptions) -> EvaluationQuery:
        """With its versions fixed now, so that the wait in the queue cannot change the question."""
        if misplaced := options.model_dump(exclude_defaults=True, exclude={"labels_from", "name_encoding"}):
            raise Invalid(f"An evaluation trains nothing, so it does not take {some(misplaced)}.")
        latest = self._backend.catalogue.latest(query.collection)
        if latest is None:
            raise nothing_taught(query.collection)
        version = latest.number if query.version is None else query.version
        against = latest.number if query.against is None and version != latest.number else query.against
        for number in {version, query.against} - {None}:
            described = self._backend.catalogue.describe(latest._replace(number=number or 0))
            experts = described.experts.values()
            if not experts or any(expert.purged for expert in experts):
                raise Conflict(f"Version {number} cannot be scored: it has no expert, or needs a purged one.")
            if artifact_of(described.encoder) and not lineage(self._backend.database, described.encoder):
                raise erased()
        return query.model_copy(update={"version": version, "against": against})

    def _read(self, upload: Upload, pack: IO[bytes], query: CollectionQuery) -> tuple[BatchReader, Manifest]:
        settings, options = self._backend.settings, upload.options
        loose_bytes = sum(file.size for file in upload.files)
        reader = BatchReader(
            pack,
            self._decoder,
            Allowance(settings.max_task_files, settings.max_task_bytes, settings.max_image_bytes, unpacked=loose_bytes),
            label=upload.label,
            labels_from=options.labels_from,
            name_encoding=options.name_encoding,
            references=not isinstance(query, EvaluationQuery),
        )
        for archive in upload.archives:
            reader.add_archive(archive.name.decode(errors="replace"), archive.open(), archive.size)
        reader.add_files(_member(file, options.name_encoding) for file in upload.files)
        return reader, reader.finish()


def _member(file: SentFile, encoding: str) -> Member:
    return Member(decode_name(file.name, encoding), file.size, lambda: file.open().read())
