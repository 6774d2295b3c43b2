"""`pedcc classes`."""

from typing import Annotated

import typer

from pedcc.cli.options import NOTHING_TAUGHT, Collection, Json, assignments, connect, group
from pedcc.cli.output import print_list, print_result, tell
from pedcc.cli.undoing import way_back
from pedcc.cli.versions import print_change

app = group("List, rename, annotate, merge and delete classes.")


@app.callback(invoke_without_command=True)
def list_classes(context: typer.Context, collection: Collection = "default", as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        print_list(connect(collection).classes(), ["label", "images", "metadata", "group"], as_json, NOTHING_TAUGHT)


@app.command()
def rename(label: str, new_label: str, collection: Collection = "default", as_json: Json = False) -> None:
    """Give a class another label."""
    client = connect(collection)
    back = way_back(client)
    changed = client.rename_class(label, new_label)
    print_result(changed, f"Renamed {label!r} to {changed.label!r}. {back}", as_json)


@app.command()
def metadata(
    label: str,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[NAME=TEXT | NAME:=JSON]...")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Drop the present metadata first.")] = False,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Attach values that predictions return: sku=4011 is text, and price:=2.5 is JSON."""
    values = assignments(pairs)
    client = connect(collection)
    found, back = client.find_class(label), ""
    if pairs or clear:
        back = f". {way_back(client)}"
        found = client.set_metadata(label, ({} if clear else found.metadata) | values)
    print_result(found, f"{found.label}: {found.metadata}{back}", as_json)


@app.command("group")
def set_group(
    labels: Annotated[list[str], typer.Argument(metavar="LABEL...")],
    name: Annotated[str, typer.Argument(metavar="GROUP", help="'' takes them out of theirs.")],
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Put classes in a group, whose summed confidence predictions give."""
    client = connect(collection)
    back, found = way_back(client), [client.find_class(label) for label in labels]
    print_list([client.set_group(entry.label, name or None) for entry in found], ["label", "group"], as_json, "")
    tell(back)


@app.command()
def merge(label: str, into: str, collection: Collection = "default", as_json: Json = False) -> None:
    """Count one class's images for another."""
    client = connect(collection)
    back = way_back(client)
    merged = client.merge_class(label, into)
    sentence = f"Merged {label!r} into {merged.label!r}, which now has {merged.images:,} images. {back}"
    print_result(merged, sentence, as_json)


@app.command()
def delete(label: str, collection: Collection = "default", as_json: Json = False) -> None:
    """Stop answering with this class."""
    print_change(connect(collection).delete_class(label), collection, as_json)
