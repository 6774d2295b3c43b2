"""Which of a process's encoders hold models for a crowd of images. Those take memory for every core, so few do."""

import threading
import time
from typing import Protocol
from weakref import WeakSet

PLACES = 4
QUIET_SECONDS = 60  # before an encoder gives up its place, so that busy ones do not compile in turns


class Holder(Protocol):
    crowded_at: float

    def drop_crowd_models(self) -> None: ...


class Places:
    """An encoder that is freed leaves its place."""

    def __init__(self) -> None:
        self._holders = WeakSet[Holder]()
        self._lock = threading.Lock()

    def take(self, encoder: Holder) -> bool:
        """Whether it has got a place that it did not have."""
        with self._lock:
            if encoder in self._holders:
                return False
            if len(holders := list(self._holders)) >= PLACES:
                quietest = min(holders, key=lambda holder: holder.crowded_at)
                if time.monotonic() < quietest.crowded_at + QUIET_SECONDS:
                    return False
                self._holders.remove(quietest)
                quietest.drop_crowd_models()
            encoder.crowded_at = time.monotonic()
            self._holders.add(encoder)
            return True
