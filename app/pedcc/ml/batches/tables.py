"""Label tables: Hugging Face's `metadata.csv` and `metadata.jsonl`, and Roboflow's `_classes.csv`."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from pedcc.errors import Invalid, some
from pedcc.names import clean_label, tidy_name

TABLE_NAMES = ("metadata.csv", "metadata.jsonl", "_classes.csv")

_FILE_COLUMNS = ("filename", "imagefilename")
_LABEL_COLUMNS = ("label", "labels", "class")
_HEADER_WITHIN = 20  # rows: spreadsheets often carry a title above the header
_TICKS = {"1": True, "true": True, "0": False, "false": False, "": False}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


class Row(NamedTuple):
    label: str | None
    split: str  # as written in a `split` column, or empty


def is_table(name: str) -> bool:
    return name.rpartition("/")[2].lower() in TABLE_NAMES


def read_tables(tables: Mapping[str, bytes]) -> dict[str, Row]:
    """Each listed file's row, by its name in the upload. A table names files from its own folder."""
    rows: dict[str, Row] = {}
    for table, data in tables.items():
        folder = table.rpartition("/")[0]
        line = 0
        try:
            for line, file, labels, split in _records(table.lower(), _text(data)):
                name = tidy_name(f"{folder}/{file.strip()}")
                found = [clean_label(label) for label in labels if label.strip()]
                if name in rows and rows[name].label:
                    found.append(str(rows[name].label))
                if len(set(found)) > 1:
                    raise Invalid(f"Line {line} gives {file.strip()!r} several labels: {some(found)}. Keep one.")
                if found and not file.strip():
                    raise Invalid(f"Line {line} has the label {found[0]!r} but no file name.")
                if found and _SPREADSHEET_ERROR.fullmatch(found[0]):
                    raise Invalid(f"Line {line} has the spreadsheet error {found[0]} for a label.")
                if file.strip():
                    rows[name] = Row(found[0] if found else None, split.strip())
        except (Invalid, csv.Error) as error:
            raise Invalid(f"In the label table {table!r}: {error}") from None
    return rows


def _text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid(f'Line {line} is not UTF-8. Save the table as UTF-8 (in Excel, "CSV UTF-8").') from None


def _records(table: str, text: str) -> Iterator[tuple[int, str, list[str], str]]:
    """(line, file name, labels, split) for each row."""
    if table.endswith("_classes.csv"):
        for line, cells in _csv_rows(text):
            file = cells.pop(_column(cells, _FILE_COLUMNS))
            yield line, file, [label for label, cell in cells.items() if _ticked(line, label, cell)], ""
        return
    records: Iterator[tuple[int, Mapping[str, object]]]
    records = _json_rows(text) if table.endswith(".jsonl") else _csv_rows(text)
    for line, record in records:
        name, label = (record[_column(record, names)] for names in (_FILE_COLUMNS, _LABEL_COLUMNS))
        split = next((value for column, value in record.items() if _plain(column) == "split"), "")
        labels = label if isinstance(label, list) else [label]
        yield line, _scalar(line, name), [_scalar(line, label) for label in labels], _scalar(line, split)


def _csv_rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        headers = (row for row in islice(reader, _HEADER_WITHIN) if len(row) > 1)
        if header := next((row for row in headers if any(_plain(cell) in _FILE_COLUMNS for cell in row)), None):
            break
    else:
        raise Invalid(
            "No header row has a column named file_name beside the labels. "
            "If the folders give the labels, set the option labels_from, or leave the table out."
        )
    columns = [cell.strip() for cell in header]
    if repeated := [column for column in filter(None, columns) if columns.count(column) > 1]:
        raise Invalid(f"The header repeats the column {some(repeated)}.")
    for row in reader:
        if any(cell.strip() for cell in row[len(columns) :]):
            raise Invalid(
                f"Line {reader.line_num} has more cells than the header. A row takes one label; "
                f"put a label that holds {delimiter!r} in double quotes."
            )
        if any(cell.strip() for cell in row) and row != header:
            cells = row + [""] * (len(columns) - len(row))
            yield reader.line_num, {column: cell for column, cell in zip(columns, cells, strict=False) if column}


def _json_rows(text: str) -> Iterator[tuple[int, dict[str, object]]]:
    for line, content in enumerate(io.StringIO(text, newline=None), start=1):
        if content.strip():
            try:
                record = json.loads(content)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise Invalid(f"Line {line} is not one JSON object.")
            yield line, record


def _plain(column: str) -> str:
    return re.sub(r"[\s_-]", "", column).lower()


def _column(record: Mapping[str, object], wanted: tuple[str, ...]) -> str:
    for name in wanted:
        for column in record:
            if _plain(column) == name:
                return column
    raise Invalid(
        f"It needs the columns file_name and label, and has {some(record)}. "
        "If the folders give the labels, set the option labels_from, or leave the table out."
    )


def _ticked(line: int, label: str, cell: str) -> bool:
    ticked = _TICKS.get(re.sub(r"[.,]0+$", "", cell.strip().lower()))
    if ticked is None:
        raise Invalid(f"Line {line} has {cell!r} under {label!r}, where 0 or 1 belongs.")
    return ticked and label != "Unlabeled"  # Roboflow's column for images that have no label


def _scalar(line: int, value: object) -> str:
    if isinstance(value, dict | list):
        raise Invalid(f"Line {line} has a nested value, where a name or a number belongs.")
    return "" if value is None else str(value)
