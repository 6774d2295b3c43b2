"""`pedcc rebuild`."""

from typing import Annotated

import typer

from pedcc.cli.collections import range_setting
from pedcc.cli.options import Collection, Json, Region, Wait, connect, region_in
from pedcc.cli.tasks import show_queued


def rebuild(
    encoder: Annotated[str | None, typer.Option(help="By default the present one.")] = None,
    pixel_range: Annotated[
        str | None, typer.Option(metavar="LOW,HIGH", help="Black and white in 16-bit and float images.")
    ] = None,
    region: Region = None,
    wait: Wait = True,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Learn the kept images afresh, as for another encoder. The present version answers meanwhile."""
    if pixel_range == "auto":
        raise typer.BadParameter("A rebuild takes two numbers for --pixel-range, such as 0,4095.")
    with connect(collection) as client:
        task = client.rebuild(
            encoder=encoder, region=region_in(region) if region else None, wait=False, **range_setting(pixel_range)
        )
        show_queued(client, task, wait, as_json)
