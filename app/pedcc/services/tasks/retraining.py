"""Queue the tasks that need no upload, since they work on the kept images: rebuilds and tunings."""

from pedcc.errors import Conflict, Invalid
from pedcc.ml.encoders.spec import spec_named, spec_to_json, with_patches
from pedcc.registry.catalogue import Setup, Version
from pedcc.registry.editing import Pin
from pedcc.registry.rebuilding import queue_asked_rebuild, require_kept
from pedcc.registry.tunings import queue_asked
from pedcc.schemas.tasks import RebuildRequest, Task, TuningRequest
from pedcc.services.backend import Backend
from pedcc.services.tasks.admission import check_room
from pedcc.services.tasks.dispatcher import Dispatcher
from pedcc.services.versions.snapshots import nothing_taught


class Retraining:
    def __init__(self, backend: Backend, dispatcher: Dispatcher) -> None:
        self._backend = backend
        self._dispatcher = dispatcher

    def rebuild(self, collection: str, asked: RebuildRequest, key_id: str) -> Task:
        backend, (_, setup) = self._backend, self._taught(collection)
        encoder = self._named(asked.encoder, setup) if asked.encoder else setup.encoder
        if setup.encoder and encoder is None:
            raise Invalid("A rebuild cannot take the encoder away. Teach a new collection that has none.")
        task_id = queue_asked_rebuild(backend.database, collection, asked, encoder, key_id)
        self._dispatcher.dispatch()
        return backend.tasks.get(task_id)

    def tune(self, collection: str, asked: TuningRequest, key_id: str) -> Task:
        backend, (latest, setup) = self._backend, self._taught(collection)
        if setup.encoder is None:
            raise Conflict("The collection has no encoder to tune. Give it one with a rebuild.")
        if asked.encoder == "none":
            raise Invalid("A tuning needs an encoder, so `encoder` cannot be 'none'.")
        require_kept(backend.database, latest.collection_id)
        named = self._named(asked.encoder, setup) if asked.encoder else None
        task_id = queue_asked(backend.database, collection, asked, named, key_id)
        self._dispatcher.dispatch()
        return backend.tasks.get(task_id)

    def _named(self, encoder: str, setup: Setup) -> Pin:
        spec = spec_named(encoder, self._backend.settings.encoder_dir)
        return spec_to_json(with_patches(spec) if setup.normal else spec)

    def _taught(self, collection: str) -> tuple[Version, Setup]:
        check_room(self._backend)
        catalogue = self._backend.catalogue
        latest, setup, labels = catalogue.latest(collection), catalogue.setup(collection), catalogue.labels(collection)
        if not (latest and setup and labels):
            raise nothing_taught(collection)
        return latest, setup
