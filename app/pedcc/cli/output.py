"""Print tables, JSON and CSV. Users' text stays text, in a terminal and in a spreadsheet."""

import csv
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel

    from pedcc.schemas.tasks import Progress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_SHOWN = 20
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def plain(text: str) -> str:
    """Escape control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def tell(message: str) -> None:
    """For the person, not the pipe."""
    print(plain(message), file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def print_some(lines: Sequence[str], way_to_all: str = "", say: Callable[[str], None] = print) -> None:
    for line in lines[:_SHOWN]:
        say(plain(line))
    if len(lines) > _SHOWN:
        say(f"…and {len(lines) - _SHOWN:,} more.{f' For all: {way_to_all}' * bool(way_to_all)}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    lines = [[name.upper() for name in header], *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        )


def print_list(items: Iterable[BaseModel], columns: Sequence[str], as_json: bool, when_empty: str) -> None:
    listed = list(items)
    if as_json:
        print_json({"items": [item.model_dump(mode="json") for item in listed], "next": None})
    elif listed:
        print_table(columns, ([getattr(item, column) for column in columns] for item in listed))
    else:
        tell(when_empty)


def print_result(result: BaseModel, sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        print(plain(sentence))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def print_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(sys.stdout)
    writer.writerow(header)
    for row in rows:
        writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    if not sys.stderr.isatty():
        yield _occasional_lines()
        return
    from rich import console, progress

    text = [progress.TextColumn(f"{{task.{field}}}", markup=False) for field in ("description", "fields[detail]")]
    columns = text[0], progress.BarColumn(), progress.TaskProgressColumn(), text[1]
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:
        stages: dict[str, progress.TaskID] = {}

        def show(state: Progress) -> None:
            if state.stage not in stages:
                for earlier in stages.values():
                    bars.remove_task(earlier)
                stages.clear()
                stages[state.stage] = bars.add_task(state.stage, total=state.total or None, detail="")
            bars.update(stages[state.stage], completed=state.done, detail=", ".join(_details(state)))

        yield show


def _occasional_lines() -> Callable[[Progress], None]:
    """For a log file: silent while the work is short."""
    last = time.monotonic()

    def show(state: Progress) -> None:
        nonlocal last
        if time.monotonic() > last + 10:
            last = time.monotonic()
            done = [f"{state.done:,}{f' of {state.total:,}' if state.total else ''}"] * bool(state.done or state.total)
            tell(f"{state.stage}: {', '.join(done + _details(state))}".removesuffix(": "))

    return show


def _details(state: Progress) -> list[str]:
    details = [] if state.loss is None else [f"epoch {state.epoch}", f"loss {state.loss:.3f}"]
    if left := state.seconds_left:
        details.append(f"{left:.0f} s left" if left < 90 else f"{left / 60:.0f} min left")
    return details


def _cell(value: object) -> str:
    if isinstance(value, list):
        shown = ", ".join(map(_cell, value[:4]))
        return shown if len(value) <= 4 else f"{shown} and {len(value) - 4:,} more"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, datetime):
        return value.astimezone().strftime("%Y-%m-%d %H:%M")
    if isinstance(value, dict):
        return plain(json.dumps(value, ensure_ascii=False)) if value else ""
    return "" if value is None else plain(str(value))
