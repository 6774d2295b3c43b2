"""`pedcc learn` and `pedcc evaluate`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pedcc.cli.options import (
    Classes,
    Collection,
    Json,
    Paths,
    Scoring,
    Wait,
    Yes,
    assignments,
    confirm_loss,
    connect,
    given,
)
from pedcc.cli.output import count, plain, print_json, print_some, print_table, progress_bar, tell
from pedcc.cli.tasks import follow, print_skipped, show_queued, tally

if TYPE_CHECKING:
    from pedcc.schemas.tasks import Preview

Label = Annotated[str | None, typer.Option(help="One label for every image.")]
LabelsFrom = Annotated[Literal["top", "parent"] | None, typer.Option(help="Which nested folder is the label.")]
NameEncoding = Annotated[str | None, typer.Option(help="The code page of file names that are not UTF-8.")]
Architecture = Literal["head", "cnn", "lenet", "vgg", "wrn-28-10"]


def learn(
    paths: Paths,
    label: Label = None,
    labels_from: LabelsFrom = None,
    name_encoding: NameEncoding = None,
    replace: Annotated[bool, typer.Option("--replace", help="These labels' earlier images no longer count.")] = False,
    sync: Annotated[
        bool,
        typer.Option("--sync", help="Also remove the images that came from these folders and are no longer there."),
    ] = False,
    new_classes: Annotated[bool, typer.Option(help="Whether a label that does not exist yet may be created.")] = True,
    architecture: Annotated[Architecture | None, typer.Option(help="All but head train a whole network.")] = None,
    preset: Annotated[Literal["paper1", "paper2"] | None, typer.Option(help="That paper's settings.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1)] = None,
    refine: Annotated[bool | None, typer.Option(help="Between-class refinement.")] = None,
    option: Annotated[
        list[str] | None, typer.Option("--option", "-o", metavar="NAME=VALUE", help="Any task option, such as seed=3.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")] = False,
    wait: Wait = True,
    yes: Yes = False,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Teach folders or archives with a folder for each class, or with a label table."""
    options = given(labels_from=labels_from, name_encoding=name_encoding, replace=replace, new_classes=new_classes)
    options |= given(architecture=architecture, preset=preset, epochs=epochs, refine=refine, sync=sync or None)
    options |= assignments(option, strict=False)
    if clashing := options.keys() & {"label", "wait", "on_progress"}:
        raise typer.BadParameter(f"{clashing.pop()} is not a task option.")
    with connect(collection) as client:
        if dry_run:
            return _show_preview(client.preview(*paths, label=label, **options), as_json)
        if options.get("sync") and (removed := client.preview(*paths, label=label, **options).removed):
            _list_removed(removed, "add --dry-run --json", tell)
            # It can be undone, so a script is not held up.
            confirm_loss("Go on?", yes or not sys.stdin.isatty())
        with progress_bar() as show:
            task = client.learn(*paths, label=label, wait=False, on_progress=show, **options)
        show_queued(client, task, wait, as_json)


def evaluate(
    paths: Paths,
    version: Annotated[int | None, typer.Option(min=0, help="By default the current one.")] = None,
    against: Annotated[int | None, typer.Option(min=0, help="Another version, to show what changed.")] = None,
    scoring: Scoring = None,
    classes: Classes = None,
    max_error: Annotated[
        float | None, typer.Option(help="The share of accepted answers that may be wrong; 0.01.")
    ] = None,
    label: Label = None,
    labels_from: LabelsFrom = None,
    name_encoding: NameEncoding = None,
    collection: Collection = "default",
    as_json: Json = False,
) -> None:
    """Score labelled images, and change nothing."""
    asked = given(version=version, against=against, scoring=scoring, classes=classes, label=label, max_error=max_error)
    with connect(collection) as client:
        with progress_bar() as show:
            task = client.evaluate(
                *paths, wait=False, on_progress=show, labels_from=labels_from, name_encoding=name_encoding, **asked
            )
        follow(client, task.id, as_json)


def _list_removed(names: list[str], way_to_all: str, say: Callable[[str], None]) -> None:
    say(f"This removes {count(len(names), 'image')}:")
    print_some([f"  {name}" for name in names], way_to_all, say)


def _show_preview(preview: Preview, as_json: bool) -> None:
    if as_json:
        return print_json(preview.model_dump())
    print_skipped(preview.skipped, "add --json")
    print_table(["label", "images"], preview.classes.items())
    new = sum(preview.classes.values()) - preview.already_taught - preview.relabelled
    if new or preview.relabelled or preview.removed:
        print(f"It would give {tally(new, preview.already_taught, preview.relabelled, len(preview.removed))}")
    else:
        print(f"Nothing new: {count(preview.already_taught, 'image')} already taught.")
    if preview.removed:
        _list_removed(preview.removed, "add --json", print)
    if preview.held_out:
        print(f"{count(preview.held_out, 'image')} in validation or test folders would only be scored.")
    for warning in preview.warnings:
        print(plain(f"Warning: {warning}"))
