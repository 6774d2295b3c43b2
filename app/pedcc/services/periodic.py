"""A thread that repeats a job on a timer, and at once when nudged."""

import logging
import threading
from collections.abc import Callable

from pedcc.errors import Unavailable

log = logging.getLogger(__name__)


class PeriodicJob:
    def __init__(self, name: str, job: Callable[[], object], seconds: float) -> None:
        self._job = job
        self._seconds = seconds
        self._nudged = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)
        self._thread.start()

    def nudge(self) -> None:
        self._nudged.set()

    def stop(self, patience: float) -> None:
        self._stopping = True
        self.nudge()
        self._thread.join(patience)

    def _repeat(self) -> None:
        while not self._stopping:
            try:
                self._job()
            except Unavailable as error:
                log.warning("The %s will try again: %s", self._thread.name, error)
            except Exception:
                log.exception("The %s failed, and will try again.", self._thread.name)
            self._nudged.wait(self._seconds)
            self._nudged.clear()
