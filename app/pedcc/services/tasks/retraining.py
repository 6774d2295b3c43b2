"""Queue the tasks that need no upload, since they work on the kept images: rebuilds and tunings."""

import uuid
from dataclasses import replace

from pedcc.errors import Conflict, Invalid
from pedcc.ml.encoders.spec import spec_from_json, spec_named, spec_to_json
from pedcc.registry.catalogue import Setup, Version
from pedcc.registry.features import Encoding
from pedcc.registry.rebuilding import require_kept, require_rebuildable
from pedcc.registry.tasks import NewTask, TaskSummary
from pedcc.registry.tunings import queue_asked
from pedcc.schemas.tasks import RebuildRequest, Task, TaskOptions, TuningRequest
from pedcc.services.backend import Backend
from pedcc.services.tasks.admission import check_room
from pedcc.services.tasks.dispatcher import Dispatcher
from pedcc.services.versions.snapshots import nothing_taught


class Retraining:
    def __init__(self, backend: Backend, dispatcher: Dispatcher) -> None:
        self._backend = backend
        self._dispatcher = dispatcher

    def rebuild(self, collection: str, asked: RebuildRequest, key_id: str) -> Task:
        backend, (latest, setup, labels) = self._backend, self._taught(collection)
        folder = backend.settings.encoder_dir
        spec = spec_named(asked.encoder, folder) if asked.encoder else spec_from_json(setup.encoder)
        if setup.encoder and spec is None:
            raise Invalid("A rebuild cannot take the encoder away. Teach a new collection that has none.")
        encoder = spec_to_json(spec) if asked.encoder else setup.encoder
        encoding = Encoding.of(encoder, asked.pixel_range or setup.pixel_range)
        require_rebuildable(backend.database, collection, latest.collection_id, encoding)
        new = NewTask(uuid.uuid4().hex, collection, TaskOptions(), None, encoder, "", None, key_id)
        task = backend.tasks.add(replace(new, kind="rebuild", rebuild=asked), TaskSummary(0, labels, [], []))
        self._dispatcher.dispatch()
        return task

    def tune(self, collection: str, asked: TuningRequest, key_id: str) -> Task:
        backend, (latest, setup, _) = self._backend, self._taught(collection)
        if setup.encoder is None:
            raise Conflict("The collection has no encoder to tune. Give it one with a rebuild.")
        if asked.encoder == "none":
            raise Invalid("A tuning needs an encoder, so `encoder` cannot be 'none'.")
        require_kept(backend.database, latest.collection_id)
        named = spec_named(asked.encoder, backend.settings.encoder_dir) if asked.encoder else None
        task_id = queue_asked(backend.database, collection, asked, spec_to_json(named), key_id)
        self._dispatcher.dispatch()
        return backend.tasks.get(task_id)

    def _taught(self, collection: str) -> tuple[Version, Setup, list[str]]:
        check_room(self._backend)
        catalogue = self._backend.catalogue
        latest, setup, labels = catalogue.latest(collection), catalogue.setup(collection), catalogue.labels(collection)
        if not (latest and setup and labels):
            raise nothing_taught(collection)
        return latest, setup, sorted(labels)
