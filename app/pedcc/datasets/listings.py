"""Put the rows of an upload's label tables together: one label and split for each file."""

from collections.abc import Sequence

from pedcc.datasets.cards import class_names
from pedcc.datasets.cells import whole_number
from pedcc.datasets.pack import Skip
from pedcc.datasets.sources import File, Place, Source, folder_of
from pedcc.datasets.splits import Splits
from pedcc.datasets.tables import Row, Table
from pedcc.datasets.vocabulary import Split
from pedcc.errors import Invalid, some

_HUGGING_FACE_GAP = "-1"


class Listings:
    def __init__(self, sources: Sequence[Source], splits: Splits, tables: Sequence[tuple[Table, list[Row]]]) -> None:
        self.places: dict[File, Place] = {}
        self.blank: set[File] = set()  # listed with no label
        self.sources: set[Source] = set()  # those that a row speaks of
        self.skipped: list[Skip] = []
        self.offered: set[str] = set()
        self.warnings: list[str] = []
        self._splits = splits
        self._several_tables = len(tables) > 1
        # `test.csv` holds its images out, unless they are all that was sent.
        listed = sum(len(rows) for _, rows in tables)
        self._names_count = self._several_tables or listed < sum(len(source.images) for source in sources)
        self._distances: dict[File, int] = {}
        self._names = self._plain_labels(sources, [row for _, rows in tables for row in rows])
        pairs = [(table, row) for table, rows in tables for row in rows]
        for table, row in sorted(pairs, key=lambda pair: pair[1].match.distance):
            try:
                self._add(table, row)
            except Invalid as error:
                raise Invalid(table.file.source.prefixed(f"In the label table {table.file.name!r}: {error}")) from None

    def _plain_labels(self, sources: Sequence[Source], rows: Sequence[Row]) -> dict[str, str | None]:
        """What numeric labels stand for: `1.0` for `1`, and that for its name."""
        labels = {row.label for row in rows if row.label and not row.is_text}
        numbers = {label: number for label in labels if (number := whole_number(label))}
        if not numbers or len(numbers) < len(labels):
            return {label: number for label, number in numbers.items() if number in labels}
        if names := class_names(sources, sorted(set(numbers.values()) - {_HUGGING_FACE_GAP})):
            return {label: names.get(number) for label, number in numbers.items()}
        self.warnings.append(
            f"The labels are numbers ({some(sorted(numbers.values()))}), and the upload does not give their names. "
            "If they are codes, write the names in the table, or rename the classes afterwards."
        )
        return dict(numbers)

    def _add(self, table: Table, row: Row) -> None:
        label = row.label if row.is_text or not row.label else self._names.get(row.label, row.label)
        files = row.match.files
        if len(files) > 1:
            fitting = some(file.source.prefixed(file.name) for file in files[:5])
            raise Invalid(f"Line {row.line} names {row.name!r}, which fits several files: {fitting}. Give its path.")
        self.offered.update([label] if label else [])
        # Rows come closest first. A file that has its own row is not also meant by a row that only resembles it.
        file = files[0] if files else None
        earlier = self.places.get(file) if file else None
        if not file or (
            earlier
            and earlier.label != label
            and self._distances[file] < row.match.distance
            and not self._several_tables
        ):
            self.skipped.append(Skip(row.name, "The label table lists it, but it was not sent."))
            return
        self.sources.add(file.source)
        if not label:
            self.blank.add(file)
            return
        if earlier and earlier.label != label:
            labels = some([label, earlier.label])
            raise Invalid(f"Line {row.line} gives {row.name!r} several labels: {labels}. Keep one.")
        if not earlier or earlier.split == "train":  # a table of everything may lie beside one of the test images
            self.places[file] = Place(label, self._split(table, row, file, label))
        self._distances.setdefault(file, row.match.distance)

    def _split(self, table: Table, row: Row, file: File, label: str) -> Split:
        folder = folder_of(file.name)
        # The image's own folder can be a split here, unless it is just named after the class.
        by_folder = self._splits.of(file.source, folder[:-1] if folder[-1:] == (label,) else folder)
        by_table = table.split if self._names_count else None
        return row.split or (by_folder if by_folder != "train" else None) or by_table or "train"
