"""Give each request an id, a log line and a timing, and turn a bug into a 500 that can be traced."""

import logging
import re
import time
import uuid
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pedcc import logs
from pedcc.api.problems import problem
from pedcc.services.metrics import Metrics

log = logging.getLogger("pedcc.requests")

_SAFE_ID = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_QUIET = ("/healthz", "/readyz", "/metrics")


def is_probe(scope: Scope) -> bool:
    return scope["path"].removeprefix(scope.get("root_path", "")) in _QUIET


class Observing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if _SAFE_ID.fullmatch(offered) else uuid.uuid4().hex[:16]
        logs.request_id.set(request_id)
        started, status = time.perf_counter(), 0

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                ours = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *ours]
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except Exception:
            log.exception("The request failed.")
            if not status:
                detail = f"The service failed. Its log has the cause, under the request id {request_id}."
                await problem(500, detail)(scope, receive, sending)
        self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, not the path: nothing that a caller typed reaches a log or a metric.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.requests.labels(method, route, status).observe(seconds)
        if route not in _QUIET or status != 200:
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
            log.info("%s %s %d %.0f ms", method, route, status, 1000 * seconds, extra={"fields": fields})
