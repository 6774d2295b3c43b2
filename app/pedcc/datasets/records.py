"""Turn the text of a CSV, JSON Lines or JSON file into columns and records."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from pedcc.datasets.vocabulary import ending_of
from pedcc.errors import Invalid, some

_HEADER_WITHIN = 20  # rows: spreadsheets often carry a title above the header
_MOST_ROWS = 1_000_000  # each takes far more memory than its text


class Record(NamedTuple):
    line: int
    cells: dict[str, object]


class Records(NamedTuple):
    columns: list[str]
    rows: list[Record]
    typed: bool  # JSON tells text from numbers, lists and gaps; CSV does not
    fault: str | None  # it matters only if the file turns out to be a label table


def read_records(name: str, data: bytes, is_header: Callable[[Sequence[str]], bool]) -> Records:
    if not data.strip():
        return Records([], [], False, None)
    if max(data.count(b"\n"), data.count(b"\r")) > _MOST_ROWS:
        raise Invalid(f"It has more than {_MOST_ROWS:,} lines. Keep the rows of the images that you send.")
    text = data.decode("utf-8-sig", errors="replace")
    try:
        records = _from_json(text) if "json" in ending_of(name) else _from_csv(text, is_header)
    except csv.Error as error:
        raise Invalid(f"It is not valid CSV: {error}.") from None
    except Invalid as error:
        raise Invalid(_encoding_fault(data) or str(error)) from None
    return records._replace(fault=_encoding_fault(data) or records.fault)


def _encoding_fault(data: bytes) -> str | None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return f'Line {line} is not UTF-8. Save the table as UTF-8 (in Excel, "CSV UTF-8").'
    return None


def _from_csv(text: str, is_header: Callable[[Sequence[str]], bool]) -> Records:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        if header := next((row for row in islice(reader, _HEADER_WITHIN) if len(row) > 1 and is_header(row)), None):
            break
    else:
        raise Invalid("No header row names its columns. Begin it with the line file_name,label.")
    columns = [cell.strip() for cell in header]
    named = [column for column in columns if column]
    fault = None
    if len(set(named)) < len(named):
        fault = f"The header repeats a column: {some(named)}."
    rows = []
    for row in reader:
        if any(cell.strip() for cell in row[len(columns) :]):
            fault = fault or (
                f"Line {reader.line_num} has more cells than the header. A row takes one label; "
                f"put a label that holds {delimiter!r} in double quotes."
            )
        if any(cell.strip() for cell in row) and row != header:
            cells: dict[str, object] = {column: cell for column, cell in zip(columns, row, strict=False) if column}
            rows.append(Record(reader.line_num, cells))
    return Records(named, rows, False, fault)


def _from_json(text: str) -> Records:
    whole = _parsed(text)
    rows, fault = [], None
    for line, value in enumerate(whole, start=1) if isinstance(whole, list) else _json_lines(text):
        if isinstance(value, dict):
            rows.append(Record(line, value))
        elif not rows:
            raise Invalid(f"Line {line} is not one JSON object with a file's name and its label.")
        else:
            fault = fault or f"Line {line} is not one JSON object."
    return Records(list(dict.fromkeys(column for row in rows for column in row.cells)), rows, True, fault)


def _json_lines(text: str) -> Iterator[tuple[int, object]]:
    for line, content in enumerate(io.StringIO(text, newline=None), start=1):
        if content.strip():
            yield line, _parsed(content)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None
