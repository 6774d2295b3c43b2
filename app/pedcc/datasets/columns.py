"""Tell which columns of a table give the file, the label and the split."""

import re
from collections import Counter
from collections.abc import Sequence

from pedcc.datasets.records import Records
from pedcc.datasets.vocabulary import split_named
from pedcc.errors import Invalid, some

_FILE = re.compile(r"(image|img|photo|picture|pic)?(file)?(name|path|id|url|uri|code)?s?|fname|(rel|relative|full)path")
_FILE_LIKE = re.compile(r"idcode|.*(filename|filepath|imageid)|isicid|uu?id")
_LABEL = ("label", "labels", "class")
_LABEL_NAME = re.compile(r"(label|class|category)(name|text|str)s?")
_LABEL_LIKE = re.compile(
    r"(label|class|target|species|breed|diagnosis|disease|choice|classification|groundtruth|truelabel)(es|s|name)?|dx"
)
_LABEL_CODE = re.compile(r"(label|class|category|species)(id|idx|index|num|number|code)")
_VAGUE_LABEL = re.compile(r"category|categories|type|kind|tags?|variety|y|gt")
_SPLIT_LIKE = ("set", "subset", "dataset", "partition", "usage", "phase", "stage", "fold", "splits", "type")
_BOXES = {"xmin", "bbox", "boxes", "x1", "bboxx", "xcenter", "regionshapeattributes"}
_TICKS = {"1": True, "true": True, "0": False, "false": False, "": False}


def plain(column: str) -> str:
    return re.sub(r"[\s_.-]", "", column).lower()


def is_header(cells: Sequence[str]) -> bool:
    """A title above the header may say `Images`, but it fills one cell."""
    return sum(bool(cell.strip()) for cell in cells) > 1 and bool(file_columns(cells) or _label_tiers(cells))


def file_columns(columns: Sequence[str]) -> list[str]:
    """Those that may name the files, the likeliest first."""
    found = [c for c in columns if plain(c) and (_FILE.fullmatch(plain(c)) or _FILE_LIKE.fullmatch(plain(c)))]
    return sorted(found, key=lambda column: (plain(column) != "filename", plain(column) in ("id", "name")))


def label_column(records: Records) -> str | None:
    split = split_column(records)
    tiers = _label_tiers([column for column in records.columns if column != split])
    if not tiers:
        return None
    first, *rivals = tiers[0]
    if rivals and plain(first) not in _LABEL and not all(_say_the_same(records, first, rival) for rival in rivals):
        raise Invalid(f"Any of the columns {some(tiers[0])} could be the label. Rename the right one to label.")
    if all(str(row.cells.get(first, "")).strip().isdigit() for row in records.rows):
        names = (column for column in records.columns if _LABEL_NAME.fullmatch(plain(column)))
        return next((column for column in names if _say_the_same(records, first, column)), first)
    return first


def is_vague(column: str) -> bool:
    """Whether a table about something else could have such a column too."""
    return bool(_VAGUE_LABEL.fullmatch(plain(column)))


def split_column(records: Records) -> str | None:
    for column in sorted(records.columns, key=lambda column: plain(column) != "split"):
        if plain(column) == "split":
            return column
        if plain(column) in _SPLIT_LIKE:
            values = {str(row.cells.get(column) or "").strip() for row in records.rows} - {""}
            if values and all(map(split_named, values)):
                return column
    return None


def has_boxes(records: Records) -> bool:
    return not _BOXES.isdisjoint(map(plain, records.columns))


def has_repeated_words(records: Records) -> bool:
    """Whether some column looks like labels, whatever it is called."""
    words = Counter(
        (column, cell)
        for row in records.rows
        for column, cell in row.cells.items()
        if isinstance(cell, str) and cell[:1].isalpha()
    )
    varied = Counter(column for column, _ in words)
    return any(count > 1 and varied[column] > 1 for (column, _), count in words.items())


def one_hot_columns(records: Records, file: str) -> list[str]:
    """The columns of 0 and 1, if most rows tick exactly one of them."""
    filled = [(c, tick(cell)) for row in records.rows for c, cell in row.cells.items() if str(cell).strip()]
    odd = Counter(column for column, ticked in filled if ticked is None)
    sound = Counter(column for column, ticked in filled if ticked is not None)
    # A column with one mistyped cell stays in, so that the cell is reported and its class is not dropped.
    columns = {c for c in sound if sound[c] > 2 * odd[c] and c != file and plain(c) not in ("id", "fold", "index")}
    single = sum(sum(bool(tick(cell)) for c, cell in row.cells.items() if c in columns) == 1 for row in records.rows)
    return sorted(columns) if len(columns) > 1 and 2 * single > len(records.rows) else []


def tick(cell: object) -> bool | None:
    text = "" if cell is None else str(cell).strip().lower()
    return _TICKS[text] if text in _TICKS else _TICKS.get(re.sub(r"([.,]0+)?(e[+-]?0+)?$", "", text))


def _label_tiers(columns: Sequence[str]) -> list[list[str]]:
    tiers = [[column for name in _LABEL for column in columns if plain(column) == name]]
    for pattern in (_LABEL_NAME, _LABEL_LIKE, _VAGUE_LABEL, _LABEL_CODE):
        tiers.append([column for column in columns if pattern.fullmatch(plain(column))])
    return [tier for tier in tiers if tier]


def _say_the_same(records: Records, one: str, other: str) -> bool:
    pairs = {(str(row.cells.get(one)), str(row.cells.get(other))) for row in records.rows}
    return len(pairs) == len({pair[0] for pair in pairs}) == len({pair[1] for pair in pairs})
