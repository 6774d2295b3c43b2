"""Put the commands together, and turn errors into messages and exit codes."""

import sys
from typing import Annotated

import typer

from pedcc import errors
from pedcc.cli import (
    classes,
    collections,
    experts,
    export,
    images,
    keys,
    learn,
    predict,
    rebuild,
    reviews,
    service,
    tasks,
    tune,
    versions,
)
from pedcc.cli.faults import file_faults
from pedcc.cli.options import connect
from pedcc.cli.output import tell

_EXIT_CODES = (
    "Exit codes: 0 done, 1 a task, an image or a file failed, 2 wrong usage, 3 the input was refused, "
    "4 the key was refused, 5 the service is unavailable."
)


def metrics() -> None:
    """Print the service's Prometheus metrics."""
    print(connect().metrics(), end="")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        print(
            f"pedcc {next(found.version for name in ('pedcc', 'pedcc-client') for found in distributions(name=name))}"
        )
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Declares the options that come before any command."""


def build() -> typer.Typer:
    app = typer.Typer(
        help="Image recognition that learns new classes in seconds. PEDCC_URL and PEDCC_API_KEY choose the service.",
        callback=_options,
        epilog=_EXIT_CODES,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    daily = service.serve, learn.learn, predict.predict, learn.evaluate, tasks.undo, tune.tune, rebuild.rebuild
    for command in (*daily, export.export, service.worker, service.backup, service.restore, metrics):
        app.command()(command)
    for module in (classes, images, reviews, experts, tasks, versions, collections, keys):
        app.add_typer(module.app, name=module.__name__.rpartition(".")[2])
    return app


def main() -> None:
    try:
        with file_faults(), errors.whole_install("This command"):
            build()()
    except errors.PedccError as error:
        advice = " Set PEDCC_API_KEY to a key that works." if isinstance(error, errors.Unauthenticated) else ""
        tell(f"pedcc: {error}{advice}")
        sys.exit({401: 4, 403: 4, 500: 1, 503: 5}.get(error.status, 3))
