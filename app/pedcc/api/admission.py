"""Refuse the requests that there are no file descriptors for, and see that a 503 reaches a client that is sending."""

import asyncio
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pedcc.api.observing import is_probe
from pedcc.api.problems import problem


class Admission:
    def __init__(self, app: ASGIApp, most: int) -> None:
        self._app = app
        self._most = most
        self._running = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or is_probe(scope):
            return await self._app(scope, receive, send)
        if self._running >= self._most:
            detail = f"The service is busy with {self._most:,} requests, all that its limit on open files allows."
            return await problem(503, f"{detail} Try again shortly.", {"Connection": "close"})(scope, receive, send)
        self._running += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._running -= 1


class Lingering:
    """Sends a 503 at once, but ends it only when the request has been read and thrown away.

    Closing a socket with unread data resets it, and most clients read no answer before they have sent everything.
    """

    def __init__(self, app: ASGIApp, patience: float) -> None:
        self._app = app
        self._patience = patience

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        unread, busy = True, False

        async def receiving() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def sending(message: Message) -> None:
            nonlocal busy
            if message["type"] == "http.response.start":
                busy = message["status"] == 503
            await send({**message, "more_body": True} if busy and message["type"] == "http.response.body" else message)

        await self._app(scope, receiving, sending)
        if busy:
            with suppress(TimeoutError):
                while unread:
                    async with asyncio.timeout(self._patience):
                        await receiving()
            await send({"type": "http.response.body", "body": b""})
