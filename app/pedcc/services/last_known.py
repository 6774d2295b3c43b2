"""Ask the database for each request, but outlast a short outage on what it said before."""

import asyncio
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pedcc.errors import Unavailable

_PATIENCE = 5.0  # seconds before a database that says nothing counts as down


class LastKnown:
    """Use it from one event loop."""

    def __init__(self, outage_seconds: float) -> None:
        self._outage_seconds = outage_seconds
        self._threads = ThreadPoolExecutor(8, "pedcc-lookup")
        self._answers: dict[Hashable, Any] = {}
        self._down_since: float | None = None
        self._probe: asyncio.Future[Any] | None = None

    async def fresh[Answer](self, question: Hashable, ask: Callable[[], Answer]) -> Answer:
        """An answer of None is never remembered, so unknown keys and names take no memory."""
        # During an outage one request at a time finds out whether it is over. The others do not wait.
        if self._down_since is not None and self._probe and not self._probe.done():
            raise Unavailable("The database is unavailable.")
        asked = time.monotonic()
        self._probe = asyncio.get_running_loop().run_in_executor(self._threads, ask)
        try:
            answer: Answer = await asyncio.wait_for(self._probe, _PATIENCE)
        except Unavailable, TimeoutError:
            self._down_since = self._down_since or asked
            raise Unavailable("The database is unavailable.") from None
        self._down_since = None
        if answer is None:
            self.forget(question)
        else:
            self._answers[question] = answer
        return answer

    async def fresh_or_last[Answer](self, question: Hashable, ask: Callable[[], Answer]) -> Answer:
        try:
            return await self.fresh(question, ask)
        except Unavailable:
            if question not in self._answers or time.monotonic() > (self._down_since or 0) + self._outage_seconds:
                raise
            answer: Answer = self._answers[question]
            return answer

    def forget(self, question: Hashable) -> None:
        self._answers.pop(question, None)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
