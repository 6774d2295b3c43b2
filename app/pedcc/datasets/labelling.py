"""Decide every image's label and split from names and tables. No image's bytes are needed for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pedcc.datasets.annotations import annotation_format, is_workbook, lists_images
from pedcc.datasets.layout import LabelsFrom, layouts
from pedcc.datasets.listings import Listings
from pedcc.datasets.matching import Scopes
from pedcc.datasets.pack import Skip
from pedcc.datasets.precedence import rows_beside_folders
from pedcc.datasets.sources import TABLE_ENDINGS, File, Folder, Place, Source, folder_of, may_hold_labels
from pedcc.datasets.splits import Splits
from pedcc.datasets.tables import Row, Table, UnreadLabels, holds_guesses, may_be_table
from pedcc.datasets.vocabulary import ending_of, is_about_labels, is_portion, means_no_label, stem_of
from pedcc.errors import Invalid, some

_TELLING_ID = 8  # characters; a shorter name without its ending turns up in any text by chance
_USE_A_TABLE = "Send a CSV with the columns file_name and label in its place, or put each image in its class's folder."


@dataclass
class Labelling:
    places: dict[File, Place] = field(default_factory=dict)
    skipped: list[Skip] = field(default_factory=list)  # images with no label, and rows with no image
    tables: set[File] = field(default_factory=set)  # those that were read
    offered: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


def label_images(sources: Sequence[Source], label: str | None, labels_from: LabelsFrom | None) -> Labelling:
    return _Labeller(sources, labels_from).run(label)


class _Labeller:
    def __init__(self, sources: Sequence[Source], labels_from: LabelsFrom | None) -> None:
        self._sources = sources
        self._labels_from = labels_from
        self._with_images = [source for source in sources if source.images]
        self._image_count = sum(len(source.images) for source in sources)
        self._splits = Splits(self._with_images)
        self._layouts = layouts(self._with_images, self._splits)
        self._folders: dict[Source, dict[Folder, Place]] = {}
        self._classes: defaultdict[Source, set[str]] = defaultdict(set)
        self._all_classes: set[str] = set()
        self._several_classes = False
        self._refusals: dict[Source, Invalid] = {}  # of folders, which matter only where no table gives the labels
        self._unread: dict[File, Invalid] = {}  # why each is no label table
        self._result = Labelling()

    def run(self, label: str | None) -> Labelling:
        for source, layout in self._layouts.items():
            try:
                self._folders[source] = layout.under_one_label(label) if label else layout.places(self._labels_from)
            except Invalid as error:
                self._folders[source], self._refusals[source] = {}, error
            self._classes[source] = {place.label for place in self._folders[source].values()}
            self._all_classes |= self._classes[source]
        self._several_classes = len(self._all_classes) > 1 and not all(map(is_portion, self._all_classes))
        listings = Listings(self._sources, self._splits, [] if label else list(self._tables()))
        if not label:
            self._refuse_unread([source for source in self._with_images if source not in listings.sources])
        for source in self._with_images:
            self._place(source, listings)
        result = self._result
        if result.tables and not result.places and listings.blank:
            raise Invalid(f"No row of {some(sorted(table.name for table in result.tables))} gives an image a label.")
        if self._with_images and not result.places:
            raise Invalid(
                f"These images have no label: {some(skip.name for skip in result.skipped)}. Put each in a folder "
                "named after its class, or send a CSV with the columns file_name and label beside them. "
                "If all show one class, send them with a label."
            )
        result.skipped += listings.skipped
        result.offered |= listings.offered | {place.label for place in result.places.values()}
        result.offered |= {label} if label else set()
        result.warnings += listings.warnings
        if not label:
            self._warn_of_names(listings)
        return result

    def _has_class_folders(self, source: Source) -> bool:
        """Several classes: one folder around all images may be a wrapper. Each class may be a source of its own."""
        return self._several_classes and bool(self._classes[source] or not source.images)

    def _folder_label(self, file: File) -> str | None:
        place = self._folders[file.source].get(folder_of(file.name))
        return place.label if place else None

    def _tables(self) -> Iterator[tuple[Table, list[Row]]]:
        scopes = Scopes(self._with_images, self._splits)
        for source in self._sources:
            sidecars = {name.rpartition(".")[0] for name in source.images} | set(source.images) if source.texts else ()
            for file in (File(source, name) for name in source.texts if may_be_table(name)):
                is_sidecar = ending_of(file.name) not in TABLE_ENDINGS and file.name.rpartition(".")[0] in sidecars
                if is_sidecar or holds_guesses(file.name) or self._is_set_aside(source):
                    continue
                try:
                    table = Table(file, scopes.around(file))
                except Invalid as error:
                    self._unread[file] = type(error)(str(error))  # without the traceback, which holds the table
                    continue
                if rows := self._rows(table):
                    self._result.tables.add(file)
                    yield table, rows

    def _is_set_aside(self, source: Source) -> bool:
        """`labels_from` asks for the folders, where they give labels at all."""
        return bool(self._labels_from and (self._classes[source] if source.images else self._all_classes))

    def _rows(self, table: Table) -> list[Row]:
        source = table.file.source
        beside_classes = self._has_class_folders(source)
        try:
            rows = list(table.rows())
        except Invalid as error:
            if beside_classes and not table.is_named_for_labels:
                return []
            raise Invalid(source.prefixed(f"In the label table {table.file.name!r}: {error}")) from None
        if table.is_standard:
            return rows
        if beside_classes:
            images = len(source.images) or self._image_count
            return rows_beside_folders(table, rows, self._folder_label, images, self._result.warnings)
        could_be_prices = table.is_vague and not (table.is_named_for_labels or table.names_files)
        if could_be_prices and len(self._all_classes) == 1 and self._all_classes != {row.label for row in rows}:
            raise Invalid(
                f"Either {table.file.name!r} or the folder {some(self._all_classes)} could give the labels. "
                "If it is the table, name it labels.csv. If all images show one class, send them with a label."
            )
        return rows

    def _refuse_unread(self, unlisted: Sequence[Source]) -> None:
        """Where the folders are about to give the labels, look for a file that was meant to."""
        if self._result.tables:  # images that the tables leave out are skipped, and files beside them explain nothing
            beside: list[Source] = []
        else:
            beside = [source for source in self._sources if not source.images] if unlisted else []
        names = {name.rpartition("/")[2] for source in unlisted if self._unread for name in source.images}
        names |= {stem for stem in map(stem_of, names) if len(stem) >= _TELLING_ID}
        for source in (*unlisted, *beside):
            if self._is_set_aside(source):
                continue
            has_classes = self._has_class_folders(source) or source in self._refusals
            for name in sorted(filter(may_hold_labels, source.others), key=lambda name: not is_about_labels(name)):
                if reason := self._meant_to_label(File(source, name), has_classes, names):
                    if self._has_class_folders(source):
                        classes = some(sorted(self._classes[source] or self._all_classes))
                        reason += f" If the folders {classes} are the classes, set the option labels_from."
                    elif self._all_classes:
                        reason += " If all images show one class, send them with a label."
                    raise Invalid(source.prefixed(reason))

    def _meant_to_label(self, file: File, has_classes: bool, images: set[str]) -> str | None:
        name, data = file.name, file.source.texts.get(file.name)
        if data and (kind := annotation_format(name, data)):
            return f"{name!r} holds {kind} annotations, which are not read. {_USE_A_TABLE}"
        if is_workbook(name) and (not has_classes or is_about_labels(name)):
            return f"{name!r} may hold the labels, but such a file is not read. {_USE_A_TABLE}"
        if has_classes or holds_guesses(name):
            return None
        is_table = ending_of(name) in TABLE_ENDINGS
        if data is None:
            too_large = f"{name!r} is too large for a label table (PEDCC_MAX_IMAGE_BYTES). Send it in several tasks."
            return too_large if is_table or is_about_labels(name) else None
        sent_beside = not file.source.images or not self._all_classes
        error = self._unread.get(file)
        is_class_list = ending_of(name) == "txt" and bool(self._all_classes)
        likely = (is_about_labels(name) and not is_class_list) or (
            is_table and (sent_beside or isinstance(error, UnreadLabels))
        )
        if not error or not (likely or lists_images(data, images)):
            return None
        if is_table:
            return f"In the label table {name!r}: {error}"
        return f"{name!r} may hold the labels, but in a form that is not read. {_USE_A_TABLE}"

    def _place(self, source: Source, listings: Listings) -> None:
        if source in self._refusals and source not in listings.sources:
            raise Invalid(source.prefixed(str(self._refusals[source]))) from None
        folders = self._folders[source]
        files = [File(source, name) for name in source.images]
        if source in listings.sources:
            listed = ((listings.places.get(file), self._folder_label(file)) for file in files)
            agree = all(place.label == label for place, label in listed if place and label)
            folders = folders if agree and self._has_class_folders(source) else {}
        else:
            self._offer_barren(source)
        for file in files:
            if place := listings.places.get(file) or (file not in listings.blank and folders.get(folder_of(file.name))):
                self._result.places[file] = place
            elif source in listings.sources:
                self._result.skipped.append(Skip(file.name, "The label table gives it no label."))
            else:
                self._result.skipped.append(Skip(file.name, "It has no label, as it lies in no class folder."))

    def _offer_barren(self, source: Source) -> None:
        """A folder beside the classes is a class too, though none of its images is usable."""
        parents = {folder[:-1] for folder, place in self._folders[source].items() if folder[-1:] == (place.label,)}
        barren = {folder_of(name) for name in source.others if not may_hold_labels(name)}
        barren -= {folder[:depth] for folder in set(map(folder_of, source.images)) for depth in range(len(folder) + 1)}
        names = {folder[-1].strip() for folder in barren if folder[:-1] in parents}
        self._result.offered.update(n for n in names if self._splits.is_class_like(n) and not means_no_label(n))

    def _warn_of_names(self, listings: Listings) -> None:
        places = self._result.places
        by_folder = {place.label for file, place in places.items() if file not in listings.places}
        if doubtful := sorted(label for label in by_folder if not self._splits.is_class_like(label)):
            self._result.warnings.append(
                f"These folders lie among class folders, so they were taken for classes too: {some(doubtful)}."
            )
        name = self._splits.unheeded()
        if name and name not in by_folder and all(place.split == "train" for place in places.values()):
            self._result.warnings.append(f"Nothing was sent beside {name!r}, so its images are not held out.")
