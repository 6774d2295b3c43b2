"""Accept no more connections than there are descriptors for. The rest wait their turn in the kernel's queue.

The event loop's own listener accepts until none is left, and then drops connections.
"""

import asyncio
import select
import socket
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_SILENT_SECONDS = 2


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.last_active = time.monotonic()
        super().connection_made(transport)

    def data_received(self, data: bytes | memoryview) -> None:
        self.last_active = time.monotonic()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self.last_active = time.monotonic()
        super().on_response_complete()

    def is_idle(self) -> bool:
        """It is owed no answer, and has been silent for a while."""
        owed = self.cycle is not None and not self.cycle.response_started
        if owed or self.transport.is_closing() or time.monotonic() < self.last_active + _SILENT_SECONDS:
            return False
        unread = select.poll()
        unread.register(self.transport.get_extra_info("socket").fileno(), select.POLLIN)
        return not unread.poll(0)


async def accept(
    listener: socket.socket, connect: Callable[[], Connection], connections: Collection[Connection], most: int
) -> None:
    loop = asyncio.get_running_loop()
    listener.setblocking(False)
    while True:
        await _knock(listener)
        if len(connections) >= most:
            idle = sorted(filter(Connection.is_idle, connections), key=lambda connection: connection.last_active)
            for connection in idle[: most // 8]:
                connection.transport.close()
        accepted: list[socket.socket] = []
        with suppress(OSError):  # the queue is empty, or a client gave up
            while len(connections) + len(accepted) < most:
                accepted.append(listener.accept()[0])
        if accepted:
            await asyncio.gather(*(loop.connect_accepted_socket(connect, s) for s in accepted), return_exceptions=True)
        else:
            await asyncio.sleep(0.02)


async def _knock(listener: socket.socket) -> None:
    loop, waiting = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fileno(), waiting.set)
    try:
        await waiting.wait()
    finally:
        loop.remove_reader(listener.fileno())
