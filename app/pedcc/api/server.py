"""Run the gateway under uvicorn."""

import asyncio
import logging
import socket
import sys
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import cast
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI

from pedcc import locations, logs
from pedcc.api import descriptors
from pedcc.api.accepting import Connection, accept
from pedcc.api.app import create_app
from pedcc.errors import Misconfigured
from pedcc.services.auth.access import admin_key, admin_key_file
from pedcc.services.gateway import Gateway
from pedcc.settings import Settings

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, listener: socket.socket) -> None:
        # The keep-alive outlasts that of common clients and proxies, so they never reuse a closing connection.
        options = {"log_config": None, "access_log": False, "timeout_keep_alive": 75, "timeout_graceful_shutdown": 20}
        super().__init__(uvicorn.Config(app, ws="none", **options))  # type: ignore[arg-type]
        self._app = app
        self._listener = listener

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        connect = partial(Connection, self.config, self.server_state, self.lifespan.state)
        connections = cast("set[Connection]", self.server_state.connections)
        most = descriptors.budget().connections
        self._accepting = asyncio.create_task(accept(self._listener, connect, connections, most))

    async def main_loop(self) -> None:
        # A gateway that can accept nothing more must end, so that it is started again.
        self._accepting.add_done_callback(lambda _: setattr(self, "should_exit", True))
        await super().main_loop()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        await super().shutdown([self._listener])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._app.state.gateway.tasks.stop_waiting()
        super().handle_exit(sig, frame)


def serve(settings: Settings, host: str, port: int) -> None:
    logs.configure_logging(settings.log_format)
    descriptors.raise_open_file_limit()
    with _bound(host, port) as listener:
        port = listener.getsockname()[1]
        app = create_app(settings)
        gateway: Gateway = app.state.gateway
        key_file = admin_key_file(settings)
        with suppress(OSError):  # a container's home folder may be read-only
            locations.announce_key(port, key_file)
        listener.listen(4096)
        address = f"http://{f'[{host}]' if ':' in host else host}:{port}{settings.root_path.rstrip('/')}"
        log.info(
            "Ready, on %s. The console is at %s and the API at %s/docs", gateway.encoder.description, address, address
        )
        if key_file:
            log.info("The admin key is in %s. The pedcc command on this machine finds it there.", key_file)
        else:
            log.info("The admin key is the value of PEDCC_ADMIN_KEY.")
        if sys.stdout.isatty():  # a fragment is never sent to a server, and this line is not logged
            print(f"\nSign in to the console:\n\n    {address}/#key={quote(admin_key(settings))}\n", flush=True)
        _Server(app, listener).run()


def _bound(host: str, port: int) -> socket.socket:
    """Bound before the encoder loads, so that a port in use is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise Misconfigured(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    return listener
