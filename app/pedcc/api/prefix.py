"""Serve under the path prefix PEDCC_ROOT_PATH, whether a proxy strips it or passes it on."""

from collections.abc import Iterable

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Prefixed:
    def __init__(self, app: ASGIApp, prefix: str, routes: Iterable[str]) -> None:
        self._app = app
        self._prefix = prefix
        # Under a prefix such as /predict, that path could be either the prefix or the route. It is the route.
        self._may_arrive = not any(f"{route}/".startswith(f"{prefix}/") for route in routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        if self._may_arrive and f"{path}/".startswith(f"{self._prefix}/"):
            path = path.removeprefix(self._prefix) or "/"
        scope.update(root_path=self._prefix, path=self._prefix + path)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/"):
                    headers["location"] = self._prefix + headers["location"]
            await send(message)

        await self._app(scope, receive, sending)
