"""Read a table's cell as a label, however pandas, R or a spreadsheet wrote it."""

import json
import math
import re

from pedcc.datasets.vocabulary import means_no_label
from pedcc.errors import Invalid
from pedcc.names import clean_label

_GAPS = frozenset({"NA", "N/A", "n/a", "<NA>", "NULL", "null", "\\N"})  # `None` and `Na` are often real classes
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")
_ITEM = r"""'[^']*'|"[^"]*"|-?\d+(?:\.\d+)?+"""
_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})[,\s]*+)*+\]")  # as Python, NumPy or JSON prints one
_WHOLE = re.compile(r"(-?\d+)(?:[.,]0+)?")


def labels_in(cell: object, typed: bool) -> list[str]:
    """None for a gap, and several for a list."""
    if isinstance(cell, str) and not typed:
        cell = _untyped(cell.strip())
    if isinstance(cell, dict) and "choices" in cell:  # Label Studio's
        cell = cell["choices"]
    texts = [text_of(item) for item in (cell if isinstance(cell, list) else [cell])]
    labels = [clean_label(text) for text in texts if text.strip() and not means_no_label(text)]
    if labels and _SPREADSHEET_ERROR.fullmatch(labels[0]):
        raise Invalid(f"It has the spreadsheet error {labels[0]} for a label.")
    return labels


def text_of(cell: object) -> str:
    if isinstance(cell, dict | list):
        raise Invalid("It has a nested value, where a name or a number belongs.")
    return "" if cell is None or (isinstance(cell, float) and math.isnan(cell)) else str(cell)


def whole_number(label: str) -> str | None:
    """`1.0` is how pandas writes 1 in a column that has a gap."""
    return match[1] if (match := _WHOLE.fullmatch(label)) else None


def _untyped(text: str) -> object:
    if text in _GAPS:
        return None
    if _LIST.fullmatch(text):
        return [_list_item(item) for item in re.findall(_ITEM, text)]
    return _json_or_text(text) if text.startswith('{"choices"') else text


def _list_item(item: str) -> object:
    return item[1:-1] if item.startswith("'") else _json_or_text(item)


def _json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text
