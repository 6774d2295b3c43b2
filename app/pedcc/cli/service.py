"""Commands that run the service itself."""

from typing import Annotated

import typer

from pedcc.cli.options import DataDir


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines connect.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Start the service. With no broker it trains by itself."""
    from pedcc.api import server
    from pedcc.settings import load_settings

    server.serve(load_settings(data_dir), host, port)


def worker(data_dir: DataDir = None) -> None:
    """Start a Celery worker, with one trainer for each GPU."""
    from pedcc.settings import load_settings
    from pedcc_workers.worker import work

    work(load_settings(data_dir))
