"""`pedcc reviews`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pedcc.cli.options import Collection, Json, connect, group
from pedcc.cli.output import count, print_list, print_result, print_table, tell
from pedcc.cli.tasks import follow

if TYPE_CHECKING:
    from pedcc import Client
    from pedcc.schemas.reviews import Review

Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Of predictions, or with --pile of piles.")]
Pile = Annotated[bool, typer.Option("--pile", help="All that lie in the same piles.")]

app = group("List the predictions that wait for review, and label or dismiss them.")


@app.callback(invoke_without_command=True)
def list_piles(context: typer.Context, collection: Collection = "default", as_json: Json = False) -> None:
    if context.invoked_subcommand is not None:
        return
    items, piles = list(connect(collection).reviews()), dict[str, list["Review"]]()
    for item in items:
        piles.setdefault(item.pile, []).append(item)
    if as_json or not items:
        return print_list(items, [], as_json, "Nothing waits for review. The collection's --review says what is kept.")
    rows = ([pile, len(own), sum(item.copies for item in own), _answers(own)] for pile, own in piles.items())
    print_table(["pile", "images", "predictions", "answered"], rows)


@app.command()
def export(folder: Annotated[Path, typer.Argument(file_okay=False)], collection: Collection = "default") -> None:
    """Save the thumbnails to look at, as FOLDER/PILE/ID.jpg."""
    client = connect(collection)
    for item in (items := list(client.reviews())):
        (folder / item.pile).mkdir(parents=True, exist_ok=True)
        (folder / item.pile / f"{item.id}.jpg").write_bytes(client.review_file(item.id, thumbnail=True))
    tell(f"Saved {count(len(items), 'thumbnail')} in {folder}.")


@app.command()
def label(ids: Ids, label: str, pile: Pile = False, collection: Collection = "default", as_json: Json = False) -> None:
    """Teach them under a label, as one task."""
    client = connect(collection)
    if task := client.decide(label=dict.fromkeys(_meant(client, ids, pile), label), wait=False).task:
        follow(client, task.id, as_json)


@app.command()
def dismiss(ids: Ids, pile: Pile = False, collection: Collection = "default", as_json: Json = False) -> None:
    """Erase them without teaching."""
    client = connect(collection)
    decided = client.decide(dismiss=_meant(client, ids, pile))
    print_result(decided, f"Dismissed {count(decided.dismissed, 'image')}.", as_json)


def _meant(client: Client, ids: list[str], whole_piles: bool) -> list[str]:
    items = list(client.reviews()) if whole_piles else []
    piles = {item.pile for item in items if item.id in ids}
    return [*ids, *(item.id for item in items if item.pile in piles)]


def _answers(items: list[Review]) -> list[str]:
    return [answer for answer, _ in Counter("unknown" if item.unknown else item.label for item in items).most_common()]
