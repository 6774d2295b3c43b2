"""Put the commands together, and turn errors into messages and exit codes."""

import sys

import typer

from pedcc import errors
from pedcc.cli import catalogue, keys, learn, predict, service, tasks
from pedcc.cli.output import tell

_EXIT_CODES = (
    "Exit codes: 0 done, 1 a task or an image failed, 2 wrong usage, 3 the input was refused, "
    "4 the key was refused, 5 the service is unavailable."
)


def build() -> typer.Typer:
    app = typer.Typer(
        help="Image recognition that learns new classes in seconds. PEDCC_URL and PEDCC_API_KEY choose the service.",
        epilog=_EXIT_CODES,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for command in (service.serve, learn.learn, predict.predict, service.worker):
        app.command()(command)
    groups = {"classes": catalogue.classes, "experts": catalogue.experts, "tasks": tasks.app, "keys": keys.app}
    for name, commands in groups.items():
        app.add_typer(commands, name=name)
    return app


def main() -> None:
    try:
        build()()
    except errors.PedccError as error:
        advice = " Set PEDCC_API_KEY to a key that works." if isinstance(error, errors.Unauthenticated) else ""
        tell(f"pedcc: {error}{advice}")
        sys.exit({401: 4, 403: 4, 500: 1, 503: 5}.get(error.status, 3))
