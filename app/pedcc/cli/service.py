"""Commands that run the service itself."""

import time
from pathlib import Path
from typing import Annotated

import typer

from pedcc.cli.faults import installation
from pedcc.cli.options import DataDir
from pedcc.cli.output import count


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines connect.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    data_dir: DataDir = None,
) -> None:
    """Start the service. With no broker it trains by itself."""
    from pedcc.api import server

    with installation(data_dir) as settings:
        server.serve(settings, host, port)


def worker(data_dir: DataDir = None) -> None:
    """Start a Celery worker, with one trainer for each GPU."""
    from pedcc_workers.worker import work

    with installation(data_dir) as settings:
        work(settings)


def backup(
    file: Annotated[Path | None, typer.Argument(dir_okay=False)] = None,
    images: Annotated[bool, typer.Option(help="Whether the kept photos go in too.")] = True,
    data_dir: DataDir = None,
) -> None:
    """Save every collection to one file, even while serving."""
    from pedcc.services.admin import backups

    file = file or Path(time.strftime("pedcc-%Y%m%d-%H%M%S.zip"))
    with installation(data_dir) as settings:
        experts = count(backups.back_up(settings, file, images=images), "expert")
    print(f"Saved {experts} to {file}, {'with any' if images else 'without the'} kept photos.")


def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data_dir: DataDir = None) -> None:
    """Load a backup into an empty installation."""
    from pedcc.services.admin import backups

    with installation(data_dir) as settings:
        print(f"Restored {count(backups.restore(settings, file), 'expert')}.")
