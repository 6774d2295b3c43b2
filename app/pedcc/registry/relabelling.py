"""Relabel and remove images, as a task that has succeeded at once. So it can be undone like any other."""

import uuid
from collections import Counter
from collections.abc import Collection, Mapping

from pedcc.errors import NotFound, some
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, Row, dormant_classes
from pedcc.registry.publishing import Admit
from pedcc.registry.tables import CORRECTION, UNTRAINED, classes, examples
from pedcc.registry.tasks import NewTask, TaskSummary, add_task
from pedcc.schemas.images import ChangedImages
from pedcc.schemas.tasks import TaskOptions

_NEEDS_REBUILD = "With no encoder, the networks answer as they were trained until the collection is rebuilt."


def change_images(
    database: Database,
    collection: str,
    relabel: Mapping[str, str],
    remove: Collection[str],
    *,
    key_id: str,
    admit: Admit,
    most_corrections: int,
) -> ChangedImages:
    """`relabel` has a label for each image id. Up to `most_corrections` images for a class are remembered."""
    task_id = uuid.uuid4().hex
    with database.write() as connection:
        edit = Edit(database, connection, collection)
        held = _counting(edit, [*relabel, *remove])
        known = {row["label"]: row["id"] for row in edit.rows(classes)}
        moves = {image: label for image, label in relabel.items() if known.get(label) != held[image]["class_id"]}
        if not moves and not remove:
            present = {**edit.earlier(edit.version - 1), "version": edit.version - 1, "task_id": None}
            return ChangedImages(**present, relabelled=0, removed=0, warnings=[])
        gains = Counter(moves.values())
        warnings = admit(gains, known) + ([] if edit.encoder else [_NEEDS_REBUILD])
        class_ids = known | _new_classes(edit, sorted(gains.keys() - known))
        # Corrections work through the gate.
        few = most_corrections if edit.encoder and edit.settings["scoring"] == "gated" else 0
        outputs = {label: CORRECTION if label in known and n <= few else UNTRAINED for label, n in gains.items()}
        edit.change(examples, [held[image] for image in [*moves, *remove]], displaced_by=task_id)
        edit.add(
            examples,
            [
                {**held[image], "class_id": class_ids[label], "output": outputs[label], "task_id": task_id}
                for image, label in moves.items()
            ],
        )
        counts = {"relabelled": len(moves), "removed": len(remove)}
        add_task(
            database,
            connection,
            NewTask(task_id, collection, TaskOptions(), None, edit.encoder, "", None, key_id, kind="change"),
            TaskSummary(len(moves), sorted(gains), [], warnings, None, **counts),
            **{"status": "succeeded", "has_upload": False, "version": edit.version, "ended_at": database.now},
        )
        version = edit.record(_change(gains, len(remove)), task_id=task_id)
        return ChangedImages(**version.model_dump(), **counts, task_id=task_id, warnings=warnings)


def _counting(edit: Edit, image_ids: Collection[str]) -> dict[str, Row]:
    rows = [row for row in edit.examples("image_id", image_ids) if row["collection_id"] == edit.collection_id]
    held = {row["image_id"]: row for row in rows if row["displaced_by"] is None}
    if missing := [image for image in image_ids if image not in held]:
        raise no_such_image(edit.name, missing)
    return held


def no_such_image(collection: str, image_ids: Collection[str]) -> NotFound:
    return NotFound(f"The collection {collection!r} has no image with the id {some(image_ids)}.")


def _new_classes(edit: Edit, labels: list[str]) -> dict[str, str]:
    dormant = dormant_classes(edit.connection, edit.collection_id, labels)
    edit.wake(dormant.values())
    new = {label: uuid.uuid4().hex for label in labels if label not in dormant}
    edit.add(classes, [{"id": class_id, "label": label, "metadata": {}} for label, class_id in new.items()])
    return dormant | new


def _change(gains: Counter[str], removed: int) -> str:
    def images(count: int) -> str:
        return f"{count:,} image{'s' * (count != 1)}"

    moved = f"Relabelled {images(gains.total())} as {some(sorted(gains))}. " if gains else ""
    return (moved + (f"Removed {images(removed)}." if removed else "")).strip()
