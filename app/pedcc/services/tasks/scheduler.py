"""Start a tuning by itself, once a collection has enough images, has grown, and has been quiet for a while."""

from contextlib import suppress

from pedcc.errors import NotFound
from pedcc.registry.catalogue import Version
from pedcc.registry.tunings import Growth, growth_of, queue_grown, quiet_collections
from pedcc.services.backend import Backend
from pedcc.services.tasks.dispatcher import Dispatcher

LEAST_PHOTOS = 100  # fewer leave too few held out to show a gain
LEAST_PHOTOS_A_CLASS = 3  # on average
LEAST_NEW_SHARE = 0.2


class TuningScheduler:
    """Safe to run in every gateway at once."""

    def __init__(self, backend: Backend, dispatcher: Dispatcher) -> None:
        self._backend = backend
        self._dispatcher = dispatcher
        self._judged: dict[str, Version] = {}

    def look(self) -> None:
        database = self._backend.database
        for name, version in quiet_collections(database, self._backend.settings.tuning_quiet_seconds).items():
            if self._judged.get(name) == version:
                continue
            if is_due(growth := growth_of(database, name, version)):
                with suppress(NotFound):
                    queue_grown(database, name, version, growth)
                return self._dispatcher.dispatch()
            self._judged[name] = version


def is_due(growth: Growth) -> bool:
    enough = growth.classes > 1 and growth.photos >= max(LEAST_PHOTOS, LEAST_PHOTOS_A_CLASS * growth.classes)
    return enough and not growth.unkept and growth.new_photos >= LEAST_NEW_SHARE * growth.photos
