"""What several commands share."""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from pedcc import Client

HEATMAP_ENDING = ".heatmap.jpg"
NOTHING_TAUGHT = "Nothing has been taught yet. Start with: pedcc learn FOLDER"


def handed_down(context: typer.Context, parameter: typer.CallbackParam, value: Any) -> Any:
    """`pedcc classes -c shop delete X` must mean what `pedcc classes delete X -c shop` does."""
    name, parent = str(parameter.name), context.parent
    typed = getattr(context.get_parameter_source(name), "name", None) == "COMMANDLINE"
    return value if typed or not parent else parent.params.get(name, value)


Collection = Annotated[
    str,
    typer.Option(
        "--collection", "-c", envvar="PEDCC_COLLECTION", callback=handed_down, help="An independent recogniser."
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Wait = Annotated[bool, typer.Option(help="Follow the task to its end.")]
Limit = Annotated[int, typer.Option(min=1, help="How many of the newest to list.")]
Scoring = Annotated[Literal["gated", "cosine"] | None, typer.Option(help="cosine is the paper's rule.")]
Classes = Annotated[list[str] | None, typer.Option("--class", help="Let only these classes compete. Repeat it.")]
Region = Annotated[
    str | None,
    typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="The part of each image, in shares. 0,0,1,1 is all of it."),
]
Json = Annotated[bool, typer.Option("--json", callback=handed_down, help="Print JSON.")]
Paths = Annotated[list[Path], typer.Argument(exists=True, metavar="PATH...", show_default=False)]
DataDir = Annotated[Path | None, typer.Option(help="Where the registry, the experts and the admin key are kept.")]


def connect(collection: str = "default") -> Client:
    from pedcc import Client

    return Client(collection=collection)


def group(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, rich_markup_mode=None)


def given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def assignments(texts: list[str] | None, *, strict: bool = True) -> dict[str, Any]:
    """NAME=TEXT and NAME:=JSON pairs. Unless `strict`, text that is valid JSON is read as JSON too."""
    pairs: dict[str, Any] = {}
    for text in texts or []:
        left, equals, value = text.partition("=")
        name = left.removesuffix(":")
        if not (name and equals):
            raise typer.BadParameter(f"{text!r} is not NAME=VALUE.")
        pairs[name] = value
        if name != left:
            try:
                pairs[name] = _json(value)
            except ValueError:
                raise typer.BadParameter(f"{value!r} is not JSON. For text, write {name}= with no colon.") from None
        elif not strict:
            with suppress(ValueError):
                pairs[name] = _json(value)
    return pairs


def _json(text: str) -> Any:
    value = json.loads(text)
    json.dumps(value, allow_nan=False)  # Python reads NaN and 1e999, which JSON cannot carry
    return value


def region_in(text: str) -> list[float]:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter(f"--region takes four shares such as 0.5,0,0.5,0.4, not {text!r}.") from None
    return [x, y, width, height]


def confirm_loss(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(question, abort=True, err=True)
