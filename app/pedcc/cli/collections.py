"""`pedcc collections`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from pedcc.cli.options import NOTHING_TAUGHT, Json, Region, Scoring, Yes, confirm_loss, connect, given, group, region_in
from pedcc.cli.output import print_list, print_result, tell
from pedcc.cli.tasks import follow
from pedcc.cli.undoing import restore_line

if TYPE_CHECKING:
    from pedcc.schemas.tasks import Task

Encoder = Annotated[str | None, typer.Option(help="fast, balanced, accurate, dinov2, none, or a model of timm.")]
UnknownRate = Annotated[
    str | None, typer.Option(metavar="SHARE|auto", help="The share of taught classes' images to flag as unknown.")
]
PixelRange = Annotated[
    str | None, typer.Option(metavar="LOW,HIGH|auto", help="Black and white in 16-bit and float images.")
]
KeepImages = Annotated[bool | None, typer.Option(help="Keep each taught file. Turning it off erases them.")]
Tuning = Annotated[Literal["auto", "manual"] | None, typer.Option(help="manual tunes the encoder only when asked.")]
Normal = Annotated[
    str | None, typer.Option(metavar="LABEL", help="The label of good parts, to find defects. '' turns that off.")
]
AcceptAbove = Annotated[str | None, typer.Option(metavar="CONFIDENCE|off", help="From which a prediction is accepted.")]
Review = Annotated[
    Literal["off", "unsure", "all"] | None, typer.Option(help="Keep these predictions' images. off erases them.")
]

app = group("List, create, configure and delete collections.")


@app.callback(invoke_without_command=True)
def list_collections(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        columns = [
            "name",
            "encoder",
            "scoring",
            "unknown_rate",
            "keep_images",
            "version",
            "classes",
            "experts",
            "tuned",
            "tuning",
            "normal",
        ]
        print_list(connect().collections(), columns, as_json, NOTHING_TAUGHT)


@app.command()
def create(
    name: str,
    encoder: Encoder = None,
    scoring: Scoring = None,
    unknown_rate: UnknownRate = None,
    pixel_range: PixelRange = None,
    keep_images: KeepImages = None,
    tuning: Tuning = None,
    normal: Normal = None,
    region: Region = None,
    accept_above: AcceptAbove = None,
    review: Review = None,
    as_json: Json = False,
) -> None:
    """Start an independent recogniser."""
    settings = given(encoder=encoder, scoring=scoring, keep_images=keep_images, tuning=tuning, review=review)
    settings |= given(region=region and region_in(region)) | _least_confidence(accept_above)
    settings |= _rate(unknown_rate) | range_setting(pixel_range) | _normal(normal)
    made = connect().create_collection(name, **settings)
    keeping = "It keeps the photos that it is taught." if made.keep_images else "It keeps no photos."
    print_result(made, f"Created {made.name!r}. {keeping} Teach it with: pedcc learn -c {made.name} FOLDER", as_json)


@app.command("set")
def configure(
    name: str,
    encoder: Encoder = None,
    scoring: Scoring = None,
    unknown_rate: UnknownRate = None,
    pixel_range: PixelRange = None,
    keep_images: KeepImages = None,
    tuning: Tuning = None,
    normal: Normal = None,
    region: Region = None,
    accept_above: AcceptAbove = None,
    review: Review = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Change a collection's settings."""
    settings = given(encoder=encoder, scoring=scoring, keep_images=keep_images, tuning=tuning, review=review)
    settings |= given(region=region and region_in(region)) | _least_confidence(accept_above)
    settings |= _rate(unknown_rate) | range_setting(pixel_range) | _normal(normal)
    client = connect()
    before = next((found for found in client.collections() if found.name == name), None)
    if keep_images is False and before and before.keep_images:
        loss = "It still answers, but cannot show or export them, or move to another encoder."
        confirm_loss(f"Erase every photo that the collection {name!r} keeps, for good? {loss}", yes)
    if review == "off" and before and before.review != "off":
        confirm_loss(f"Erase the images that wait for review in {name!r}, for good?", yes)
    changed = client.configure_collection(name, **settings)
    sentences = [f"The collection {changed.name!r} is now at version {changed.version}."]
    if before and before.keep_images != changed.keep_images:  # no version brings erased photos back
        kept = "It keeps photos from now on. Teach earlier ones again to keep those too."
        sentences.append(kept if changed.keep_images else "Its photos are erased, and it keeps no new ones.")
    elif before and 0 < before.version < changed.version and settings.keys() - {"keep_images", "tuning", "review"}:
        sentences.append(restore_line(before.version, name))
    print_result(changed, " ".join(sentences), as_json)
    client.collection = name
    if normal and not as_json and (newest := next(client.tasks(), None)) and _is_rebuilding(newest):
        tell("Its photos are being learned again, on an encoder that finds defects.")
        follow(client, newest.id, as_json)


@app.command()
def delete(name: str, yes: Yes = False) -> None:
    """Erase a collection, its history, its photos and its keys."""
    confirm_loss(f"Erase the collection {name!r} for good?", yes)
    connect().delete_collection(name)
    tell("Erased.")


def range_setting(text: str | None) -> dict[str, Any]:
    if text is None or text == "auto":
        return {"pixel_range": None} if text else {}
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter(f"--pixel-range takes two numbers such as 0,4095, or auto, not {text!r}.") from None
    return {"pixel_range": [low, high]}


def _is_rebuilding(task: Task) -> bool:
    return task.kind == "rebuild" and task.status in ("queued", "running")


def _normal(label: str | None) -> dict[str, Any]:
    return {} if label is None else {"normal": label or None}


def _least_confidence(text: str | None) -> dict[str, Any]:
    try:
        return {} if text is None else {"accept_above": None if text == "off" else float(text)}
    except ValueError:
        raise typer.BadParameter(f"--accept-above takes a confidence such as 0.99, or off, not {text!r}.") from None


def _rate(text: str | None) -> dict[str, Any]:
    try:
        return {} if text is None else {"unknown_rate": None if text == "auto" else float(text)}
    except ValueError:
        raise typer.BadParameter(f"--unknown-rate takes a share such as 0.02, or auto, not {text!r}.") from None
