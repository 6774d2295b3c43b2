"""`pedcc images`."""

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pedcc.cli.lookup import Lookup, described, may_be_id
from pedcc.cli.options import Collection, Json, Yes, confirm_loss, connect, group, handed_down
from pedcc.cli.output import count, plain, print_json, print_list, print_some, progress_bar, tell
from pedcc.cli.undoing import undo_task_line
from pedcc.errors import Conflict, NotFound

if TYPE_CHECKING:
    from pedcc import Client
    from pedcc.schemas.images import ChangedImages, ImageInfo

_NAMING = "An id, a copy of the file, or the name that it was taught under."
Image = Annotated[str, typer.Argument(help=_NAMING)]
Images = Annotated[list[str], typer.Argument(metavar="IMAGE...", help=_NAMING)]
OfLabel = Annotated[str | None, typer.Option("--label", callback=handed_down, help="Only this class's.")]
OfTask = Annotated[str | None, typer.Option("--task", callback=handed_down, help="Only those that this task taught.")]

app = group("List, view, relabel, remove and export the taught images.")


@app.callback(invoke_without_command=True)
def list_images(
    context: typer.Context,
    label: OfLabel = None,
    task: OfTask = None,
    doubtful: Annotated[bool, typer.Option("--doubtful", help="Only those that look mislabelled.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="How many to list: by default 50, or all as JSON.")] = None,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand is not None:
        if doubtful or limit or ((label or task) and context.invoked_subcommand != "export"):
            raise typer.BadParameter(f"`{context.invoked_subcommand}` does not take the options of the list.")
        return
    client = connect(collection)
    _check_filters(client, label, task)
    images = client.images(label=label, task=task, doubtful=doubtful)
    shown = list(islice(images, limit or (None if as_json else 50)))
    columns = ["id", "label", *(["suggested", "confidence"] if doubtful else ["kept", "created_at"]), "name"]
    wanted = "that looks mislabelled" if doubtful else "from that task" if task else "to list"
    print_list(shown, columns, as_json, f"The collection {collection!r} has no image {wanted}.")
    if next(images, None):
        tell(f"These are the first {len(shown):,}. For more, raise --limit.")
    elif not (doubtful or task):
        _tell_of_unlisted(client, label, len(shown))


@app.command()
def show(image: Image, collection: Collection = "default", as_json: Json = False) -> None:
    """Print an image's label, its name, and the task and key that taught it."""
    found = Lookup(connect(collection)).find(image).model_dump(mode="json")
    if as_json:
        return print_json(found)
    for name, value in found.items():
        if value is not None:
            print(plain(f"{name}: {value}"))


@app.command()
def get(
    image: Image,
    file: Annotated[Path | None, typer.Argument(help="A new file, a folder, or - for standard output.")] = None,
    thumbnail: Annotated[bool, typer.Option("--thumbnail", help="A small JPEG, not the file as it was sent.")] = False,
    collection: Collection = "default",
) -> None:
    """Save an image's file."""
    from pedcc.client.exporting import safe_name

    client = connect(collection)
    found = Lookup(client).find(image)
    data = client.image_thumbnail(found.id) if thumbnail else client.image_file(found.id)
    if file == Path("-"):
        sys.stdout.buffer.write(data)
        return
    if file is None or file.is_dir():
        name = safe_name(found.name.rpartition("/")[2])
        file = (file or Path()) / (f"{Path(name).stem}-thumbnail.jpg" if thumbnail else name)
    try:
        with file.open("xb") as saved:
            saved.write(data)
    except FileExistsError:
        raise Conflict(f"{file} already exists. Choose another name.") from None
    print(plain(f"Saved {file}."))


@app.command()
def relabel(images: Images, label: str, collection: Collection = "default", as_json: Json = False) -> None:
    """Move images to another class, which may be a new one."""
    client = connect(collection)
    lookup = Lookup(client)
    if lookup.is_image(label):
        raise typer.BadParameter(f"{label!r} is an image. Give the label last.")
    found = _distinct(lookup, images)
    changed = client.change_images(relabel={image.id: label for image in found})
    moved = f"Moved {count(changed.relabelled, 'image')} to {label!r}."
    _print_changed(
        changed, moved if changed.task_id else "Nothing changed: that is the label already.", client, as_json
    )


@app.command()
def remove(
    images: Images,
    erase: Annotated[bool, typer.Option("--purge", help="Also erase them, for good.")] = False,
    yes: Yes = False,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Answer as if these images had never been taught."""
    if erase:
        return purge(images, yes, collection, as_json)
    client = connect(collection)
    found = _distinct(Lookup(client), images)
    changed = client.change_images(remove=[image.id for image in found])
    if not as_json:
        print_some([described(image) for image in found])
    _print_changed(changed, f"Removed {count(changed.removed, 'image')}.", client, as_json)


@app.command()
def purge(images: Images, yes: Yes = False, collection: Collection = "default", as_json: Json = False) -> None:
    """Erase images for good. Give one that was removed earlier by its id."""
    client = connect(collection)
    lookup, targets = Lookup(client), {}
    for text in images:
        try:
            image = lookup.find(text)
            targets[image.id] = described(image)
        except NotFound as error:
            if not may_be_id(text):
                raise NotFound(f"{error} Give an image that was removed earlier by its id.") from None
            targets[text] = text
    if not yes:
        print_some(list(targets.values()), say=tell)
    confirm_loss(f"Erase {count(len(targets), 'image')} for good? This cannot be undone.", yes)
    results = []
    for image_id, target in targets.items():
        results.append(client.remove_image(image_id, purge=True))
        if not as_json:
            _print_changed(results[-1], f"Erased {target}.", client, as_json)
    if as_json:
        print_json({"items": [result.model_dump(mode="json") for result in results]})


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    label: OfLabel = None,
    task: OfTask = None,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Save the kept files in a folder that `pedcc learn` reads."""
    client = connect(collection)
    _check_filters(client, label, task)
    with progress_bar() as on_progress:
        exported = client.export_images(folder, label=label, task=task, on_progress=on_progress)
    if as_json:
        print_json(exported.model_dump(mode="json"))
    else:
        if exported.not_kept:
            print(f"Left out {count(len(exported.not_kept), 'image')} whose files are not kept:")
            print_some([described(image) for image in exported.not_kept], "add --json")
            print(f"To keep them, run `pedcc collections set {collection} --keep-images` and teach them again.")
        print(plain(f"Saved {count(exported.saved, 'image')}{f' in {folder}' * bool(exported.saved)}."))
    if not task:
        _tell_of_unlisted(client, label, exported.saved + len(exported.not_kept))
    if not exported.saved:
        raise typer.Exit(1)


def _check_filters(client: Client, label: str | None, task: str | None) -> None:
    """A mistyped one is an error, and not an empty list."""
    if label:
        client.find_class(label)
    if task:
        client.task(task)


def _distinct(lookup: Lookup, texts: list[str]) -> list[ImageInfo]:
    return list({image.id: image for image in map(lookup.find, texts)}.values())


def _print_changed(changed: ChangedImages, sentence: str, client: Client, as_json: bool) -> None:
    if as_json:
        return print_json(changed.model_dump(mode="json"))
    for warning in changed.warnings:
        print(plain(f"Warning: {warning}"))
    print(plain(sentence))
    if changed.task_id:
        print(undo_task_line(changed.task_id, client.collection))


def _tell_of_unlisted(client: Client, label: str | None, listed: int) -> None:
    counted = sum(found.images for found in ([client.find_class(label)] if label else client.classes()))
    if counted > listed:
        tell(
            f"This leaves out {count(counted - listed, 'image')} from release 0.1, which made no record of them. "
            "Teach those photos again to add them; they will not count twice."
        )
