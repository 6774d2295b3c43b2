"""`pedcc predict`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pedcc.cli.options import HEATMAP_ENDING, Classes, Collection, Json, Paths, Scoring, connect, region_in
from pedcc.cli.output import count, print_csv, print_json, print_table, progress_bar, tell
from pedcc.errors import Invalid

if TYPE_CHECKING:
    from pedcc.schemas.predictions import NamedError, NamedPrediction


def predict(
    paths: Paths,
    top_k: Annotated[int, typer.Option(min=1, help="How many labels to give for each image.")] = 1,
    classes: Classes = None,
    scoring: Scoring = None,
    heatmaps: Annotated[
        Path | None, typer.Option(metavar="FOLDER", file_okay=False, help="Write there where each part is unusual.")
    ] = None,
    region: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="In place of the collection's. Repeat it.")
    ] = None,
    collection: Collection = "default",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: Json = False,
) -> None:
    """Recognise images, or every file in a folder."""
    from pedcc.schemas.predictions import Prediction
    from pedcc.schemas.tasks import Progress

    if as_csv and as_json:
        raise typer.BadParameter("Choose either --csv or --json.")
    files = [file for path in paths for file in (_images_under(path) if path.is_dir() else [path])]
    if not files:
        raise Invalid("There are no files to recognise, apart from any hidden or system ones.")
    results, overlays, regions = [], None, [region_in(text) for text in region or ()]
    asked = [(file, at) for file in files for at in range(len(regions) or 1)]
    if heatmaps:
        from pedcc.cli.heatmaps import Overlays

        overlays = Overlays(heatmaps, files)
    with connect(collection) as client, progress_bar() as show:
        answers = client.predict_many(
            files, top_k=top_k, classes=classes or (), scoring=scoring, heatmap=bool(heatmaps), regions=regions
        )
        for (file, at), result in zip(asked, answers, strict=True):
            if overlays and isinstance(result, Prediction):
                overlays.write(file, result, f".{at + 1}" if len(regions) > 1 else "")
            results.append(result)
            show(Progress(stage="recognising", done=len(results), total=len(asked)))

    failed = sum(hasattr(result, "error") for result in results)
    if as_json:
        print_json({"results": [result.model_dump(mode="json") for result in results]})
    else:
        header = ["name", "label", "confidence", "unknown", *["cosine", "score", "familiarity", "version"] * as_csv]
        header += ["error"] * bool(failed or as_csv)
        header += ["anomaly", "threshold"] * any(getattr(result, "anomaly", None) for result in results)
        header += [
            name for name in ("accepted", "group", "region") if any(getattr(r, name, None) is not None for r in results)
        ]
        rows = ([row.get(column) for column in header] for result in results for row in _rows(result))
        (print_csv if as_csv else print_table)(header, rows)
    if heatmaps:
        tell(f"Wrote {count(len(results) - failed, 'heat map')} to {heatmaps}.")
    if failed:
        tell(f"{count(failed, 'file')} could not be read.")
        raise typer.Exit(1)


def _images_under(folder: Path) -> Iterator[Path]:
    """Without the heat maps of an earlier run."""
    from pedcc.client.folders import files_under

    return (file for file in files_under(folder) if not file.name.endswith(HEATMAP_ENDING))


def _rows(result: NamedPrediction | NamedError) -> Iterator[dict[str, object]]:
    anomaly = getattr(result, "anomaly", None)
    scores: dict[str, object] = {"anomaly": anomaly.score, "threshold": anomaly.threshold} if anomaly else {}
    group, region = getattr(result, "group", None), getattr(result, "region", None)
    scores |= {"group": group and group.label, "region": region and ",".join(f"{share:g}" for share in region)}
    for candidate in getattr(result, "top", [result]):
        yield vars(result) | vars(candidate) | scores
