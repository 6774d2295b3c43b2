"""Label tables: files whose columns give images and their labels, under any name."""

from collections.abc import Iterator
from typing import NamedTuple

from pedcc.datasets import columns
from pedcc.datasets.cells import labels_in, text_of
from pedcc.datasets.matching import IMAGE_ENDING, Match, Scope
from pedcc.datasets.records import Record, read_records
from pedcc.datasets.sources import TABLE_ENDINGS, File
from pedcc.datasets.vocabulary import (
    Split,
    ending_of,
    ends_in_split,
    is_about_labels,
    means_no_label,
    split_and_rest,
    split_named,
    stem_of,
    words,
)
from pedcc.errors import Invalid, some

_STANDARD_NAMES = ("metadata.csv", "metadata.jsonl", "_classes.csv")  # Hugging Face's and Roboflow's
_GUESSES = {"submission", "submissions", "prediction", "predictions", "preds"}
_SAMPLE = 200  # rows that decide which column names the files


class UnreadLabels(Invalid):
    """The table does label the images, but not in a way that is read."""


class Row(NamedTuple):
    line: int
    name: str  # as written
    match: Match
    label: str | None
    split: Split | None
    is_text: bool  # JSON gave the label in quotes, so "1" is a name and not a code


def may_be_table(name: str) -> bool:
    return ending_of(name) in TABLE_ENDINGS or ending_of(name) in ("json", "txt")


def holds_guesses(name: str) -> bool:
    """Kaggle's `sample_submission.csv` has the columns of a label table, and made-up labels."""
    found = set(words(stem_of(name)))
    return bool(found & _GUESSES or ("sample" in found and found & {"sub", "solution"}))


class Table:
    """Raises Invalid, with the reason, for a file that is no label table."""

    def __init__(self, file: File, scope: Scope) -> None:
        self.file = file
        stem, name = stem_of(file.name), file.name.rpartition("/")[2].lower()
        self.is_standard = name in _STANDARD_NAMES
        mentioned, rest = split_and_rest(stem)
        self.split = mentioned if not rest or is_about_labels(file.name) else ends_in_split(stem)
        self._scope = scope
        self._records = records = read_records(file.name, file.source.texts[file.name], columns.is_header)
        if not records.rows:
            raise UnreadLabels("It has no rows.")
        self._sample = records.rows[:: len(records.rows) // _SAMPLE + 1]
        self._split_column = columns.split_column(records)
        self._file_column = self._find_file_column()
        try:
            self._label_column = None if name == "_classes.csv" else columns.label_column(records)
        except Invalid as error:
            raise UnreadLabels(str(error)) from None
        self._one_hot: set[str] = set()
        if name == "_classes.csv":
            self._one_hot = set(records.columns) - {self._file_column}
        elif self._label_column is None:
            self._one_hot = set(columns.one_hot_columns(records, self._file_column))
        if not (self._label_column or self._one_hot):
            by_chance = columns.plain(self._file_column) in ("id", "name") and not columns.has_repeated_words(records)
            raise (Invalid if by_chance else UnreadLabels)(self._needs_columns())
        if columns.has_boxes(records) and not self.is_standard:
            raise UnreadLabels("It labels boxes. Give each whole image one row, and leave the boxes' columns out.")
        self.is_named_for_labels = is_about_labels(file.name)
        self.names_files = any(IMAGE_ENDING.search(self._name(record)) for record in self._sample)  # and not bare ids
        self.is_one_hot = bool(self._one_hot)
        self.is_vague = columns.is_vague(self._label_column or "")

    def rows(self) -> Iterator[Row]:
        if self._records.fault:
            raise Invalid(self._records.fault)
        for record in self._records.rows:
            name = self._name(record)
            try:
                labels, split = self._labels(record), self._stated_split(record)
            except Invalid as error:
                raise Invalid(f"Line {record.line}: {error}") from None
            if len(set(labels)) > 1:
                raise Invalid(f"Line {record.line} gives {name!r} several labels: {some(labels)}. Keep one.")
            if labels and not name:
                raise Invalid(f"Line {record.line} has the label {labels[0]!r} but no file name.")
            if name:
                match = self._scope.find(name, self.file, split or self.split or "train")
                cell = record.cells.get(self._label_column or "")
                is_text = bool(self._one_hot) or (self._records.typed and isinstance(cell, str))
                yield Row(record.line, name, match, labels[0] if labels else None, split, is_text)

    def _find_file_column(self) -> str:
        """The one whose cells match the most files. A column under any name counts if it holds files' names."""
        named = columns.file_columns(self._records.columns)
        by_content = {c for row in self._sample for c, cell in row.cells.items() if IMAGE_ENDING.search(str(cell))}
        # Where there are files' names, an `id` only numbers the rows.
        candidates = [column for column in named if column in by_content] or sorted(by_content) or named
        if self.is_standard and named and columns.plain(named[0]) == "filename":
            candidates = named[:1]
        if not candidates:
            raise Invalid(self._needs_columns())
        matched = {column: sum(self._matches(row, column) for row in self._sample) for column in candidates[:10]}
        best = max(matched, key=matched.__getitem__)
        if not matched[best] and not any(self._matches(row, best) for row in self._records.rows):
            listed = some(self._name(record, best) for record in self._sample)
            raise Invalid(f"Its rows match no file that was sent: {listed}. Give each image's name as it is sent.")
        return best

    def _matches(self, record: Record, column: str) -> bool:
        name = self._name(record, column)
        return bool(name and self._scope.find(name, self.file, "train").files)

    def _name(self, record: Record, column: str | None = None) -> str:
        cell = record.cells.get(column or self._file_column)
        if isinstance(cell, dict):  # Hugging Face writes an image as its path and bytes
            cell = cell.get("path")
        return "" if cell is None else str(cell).strip()

    def _labels(self, record: Record) -> list[str]:
        if self._label_column:
            return labels_in(record.cells.get(self._label_column), self._records.typed)
        ticks = {column: columns.tick(cell) for column, cell in record.cells.items() if column in self._one_hot}
        if odd := next((column for column, ticked in ticks.items() if ticked is None), None):
            raise Invalid(f"It has {record.cells[odd]!r} under {odd!r}, where 0 or 1 belongs.")
        return labels_in([column for column, ticked in ticks.items() if ticked and not means_no_label(column)], True)

    def _stated_split(self, record: Record) -> Split | None:
        stated = text_of(record.cells.get(self._split_column or "")).strip() if self._split_column else ""
        if stated and not split_named(stated):
            raise Invalid(f"It has the split {stated!r}. Use train, validation or test.")
        return split_named(stated)

    def _needs_columns(self) -> str:
        return f"It needs the columns file_name and label, and has {some(self._records.columns, 10) or 'none'}."
