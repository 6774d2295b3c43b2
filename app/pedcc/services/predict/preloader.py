"""Load each encoder that a task has announced, so that predictions do not wait when it is published."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor

from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.spec import EncoderSpec, spec_from_json
from pedcc.registry import announcements
from pedcc.registry.database import Database

log = logging.getLogger(__name__)


class Preloader:
    def __init__(self, database: Database, encoders: Encoders) -> None:
        self._database = database
        self._encoders = encoders
        self._thread = ThreadPoolExecutor(1, "pedcc-preload")
        self._loading: dict[EncoderSpec | None, Future[None]] = {}

    @property
    def announced(self) -> list[EncoderSpec | None]:
        return list(self._loading)

    def look(self) -> None:
        specs = {task_id: spec_from_json(pin) for task_id, pin in announcements.announced(self._database).items()}
        self._loading = {s: self._loading.get(s) or self._thread.submit(self._load, s) for s in set(specs.values())}
        for task_id, spec in specs.items():
            if not self._loading[spec].done():
                announcements.still_loading(self._database, task_id)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _load(self, spec: EncoderSpec | None) -> None:
        try:
            self._encoders.get(spec)
        except Exception as error:  # the first prediction tries again, and reports it
            log.warning("The next encoder could not be loaded ahead: %s", error)
