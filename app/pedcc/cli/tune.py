"""`pedcc tune`."""

from typing import Annotated, Literal

import typer

from pedcc.cli.options import Collection, Json, Wait, connect
from pedcc.cli.tasks import show_queued


def tune(
    minutes: Annotated[float | None, typer.Option(help="About how long it may take.")] = None,
    encoder: Annotated[str | None, typer.Option(help="Tune this one. By default the images choose.")] = None,
    prefer: Annotated[Literal["accuracy", "speed"] | None, typer.Option(help="A larger or a smaller encoder.")] = None,
    wait: Wait = True,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Train the encoder on the kept images, and switch to it if it is better. Teaching and predicting go on."""
    with connect(collection) as client:
        task = client.tune(minutes=minutes, encoder=encoder, prefer=prefer, wait=False)
        show_queued(client, task, wait, as_json)
