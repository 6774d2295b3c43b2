"""Load something once, however many ask for it, and try a failed load again only after a pause."""

import threading
from collections.abc import Callable
from time import monotonic

FIRST_PAUSE = 5.0
LONGEST_PAUSE = 60.0


class Once[Loaded]:
    def __init__(self, load: Callable[[], Loaded]) -> None:
        self.loaded: Loaded | None = None
        self._load = load
        self._lock = threading.Lock()
        self._failure: Exception | None = None
        self._pause = self._retry_at = 0.0

    def get(self) -> Loaded:
        """Those who wait for an attempt share its outcome."""
        asked = monotonic()
        with self._lock:
            if self.loaded is not None:
                return self.loaded
            if self._failure and asked < self._retry_at:
                raise self._failure.with_traceback(None)  # which would otherwise grow with every caller
            try:
                self.loaded, self._failure = self._load(), None
            except Exception as error:
                self._pause = min(2 * self._pause or FIRST_PAUSE, LONGEST_PAUSE)
                self._failure, self._retry_at = error, monotonic() + self._pause
                raise
            return self.loaded
