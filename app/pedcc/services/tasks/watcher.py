"""Wait for tasks to end. However many requests wait, one query at a time asks the registry for all of them."""

import asyncio
import time
from contextlib import suppress

from pedcc.errors import Unavailable
from pedcc.registry.tasks import Tasks

_LEAST_PAUSE, _MOST_PAUSE = 0.02, 0.25  # seconds. A young wait is looked at oftener, since most tasks are short


class TaskWatcher:
    """Use it from one event loop."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._waiters: dict[asyncio.Future[None], str] = {}
        self._youngest = 0.0
        self._polling: asyncio.Task[None] | None = None
        self._stopping = False

    async def until_ended(self, task_id: str, seconds: float) -> None:
        """Or until the time is up, or the service stops."""
        waiter = asyncio.get_running_loop().create_future()
        self._waiters[waiter], self._youngest = task_id, time.monotonic()
        if not self._polling or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            del self._waiters[waiter]

    def stop(self) -> None:
        """Long polls answer now, and do not hold up the exit. Safe in a signal handler."""
        self._stopping = True

    async def _poll(self) -> None:
        while self._waiters:
            await asyncio.sleep(min(_LEAST_PAUSE + (time.monotonic() - self._youngest) / 200, _MOST_PAUSE))
            asked, unfinished = dict(self._waiters), set[str]()
            if not self._stopping:
                with suppress(Unavailable):  # the waiters then ask for themselves, and report it
                    unfinished = await asyncio.to_thread(self._tasks.unfinished, set(asked.values()))
            for waiter, task_id in asked.items():
                if task_id not in unfinished and not waiter.done():
                    waiter.set_result(None)
