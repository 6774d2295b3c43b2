"""Settle between class folders and a table that may be about something else, such as prices by id and category."""

from collections.abc import Callable

from pedcc.datasets.sources import File
from pedcc.datasets.tables import Row, Table


def rows_beside_folders(
    table: Table, rows: list[Row], folder_label: Callable[[File], str | None], images: int, warnings: list[str]
) -> list[Row]:
    """The rows that count: all if the table agrees with the folders or is plainly meant to label, else none."""
    rows = [row for row in rows if len(row.match.files) <= 1]
    found = [(row.label, folder_label(row.match.files[0])) for row in rows if row.match.files and row.label]
    pairs = {(label, folder) for label, folder in found if folder}
    # A list of the classes has ids too, and they may happen to be the names of a few files.
    labels_each_image = 2 * len(found) > images and len({label for label, _ in found}) < len(found)
    names_labels = table.names_files and not (table.is_vague or table.is_one_hot)
    if not pairs:  # it speaks only of images outside the class folders
        return rows if found and (table.is_named_for_labels or names_labels) else []
    if all(label == folder for label, folder in pairs):
        return rows
    names, folders = dict(pairs), {folder for _, folder in pairs}
    one_to_one = len(pairs) == len(names) == len(folders)
    if one_to_one and all(label.isdigit() or label.lower() == folder.lower() for label, folder in pairs):
        return [row._replace(label=names.get(row.label or "", row.label), is_text=True) for row in rows]
    if table.is_named_for_labels:
        wins = labels_each_image or (table.names_files and len(pairs) < len(found))
    else:
        wins = labels_each_image and names_labels and len(pairs) > len(folders)
    if wins or table.is_named_for_labels or (labels_each_image and not table.is_vague):
        taken, way_out = ("table", "set the option labels_from") if wins else ("folders", "name the table metadata.csv")
        warnings.append(
            f"{table.file.name!r} and the folders give different labels. Those of the {taken} were taken; "
            f"for the others, {way_out}."
        )
    return rows if wins else []
