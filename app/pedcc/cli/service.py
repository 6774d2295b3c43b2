"""Commands that run the service itself."""

import time
from pathlib import Path
from typing import Annotated

import typer

from pedcc.cli.options import DataDir
from pedcc.cli.output import count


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


def backup(file: Annotated[Path | None, typer.Argument(dir_okay=False)] = None, data_dir: DataDir = None) -> None:
    """Save every collection to one file, even while serving."""
    from pedcc.services import backups
    from pedcc.settings import load_settings

    file = file or Path(time.strftime("pedcc-%Y%m%d-%H%M%S.zip"))
    print(f"Saved {count(backups.back_up(load_settings(data_dir), file), 'expert')} to {file}.")


def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data_dir: DataDir = None) -> None:
    """Load a backup into an empty installation."""
    from pedcc.services import backups
    from pedcc.settings import load_settings

    print(f"Restored {count(backups.restore(load_settings(data_dir), file), 'expert')}.")
