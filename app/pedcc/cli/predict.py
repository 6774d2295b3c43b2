"""`pedcc predict`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from pedcc.cli.options import Classes, Collection, Json, Paths, Scoring, connect
from pedcc.cli.output import count, print_csv, print_json, print_table, progress_bar, tell
from pedcc.errors import Invalid

if TYPE_CHECKING:
    from pedcc.schemas.predictions import NamedError, NamedPrediction


def predict(
    paths: Paths,
    top_k: Annotated[int, typer.Option(min=1, help="How many labels to give for each image.")] = 1,
    classes: Classes = None,
    scoring: Scoring = None,
    collection: Collection = "default",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: Json = False,
) -> None:
    """Recognise images, or every file in a folder."""
    from pedcc.client.folders import files_under
    from pedcc.schemas.tasks import Progress

    if as_csv and as_json:
        raise typer.BadParameter("Choose either --csv or --json.")
    files = [file for path in paths for file in (files_under(path) if path.is_dir() else [path])]
    if not files:
        raise Invalid("There are no files to recognise, apart from any hidden or system ones.")
    results = []
    with connect(collection) as client, progress_bar() as show:
        for result in client.predict_many(files, top_k=top_k, classes=classes or (), scoring=scoring):
            results.append(result)
            show(Progress(stage="recognising", done=len(results), total=len(files)))

    failed = sum(hasattr(result, "error") for result in results)
    if as_json:
        print_json({"results": [result.model_dump(mode="json") for result in results]})
    else:
        header = ["name", "label", "confidence", "unknown", *["cosine", "score", "familiarity", "version"] * as_csv]
        header += ["error"] * bool(failed or as_csv)
        rows = ([row.get(column) for column in header] for result in results for row in _rows(result))
        (print_csv if as_csv else print_table)(header, rows)
    if failed:
        tell(f"{count(failed, 'file')} could not be read.")
        raise typer.Exit(1)


def _rows(result: "NamedPrediction | NamedError") -> Iterator[dict[str, object]]:
    for candidate in getattr(result, "top", [result]):
        yield vars(result) | vars(candidate)
