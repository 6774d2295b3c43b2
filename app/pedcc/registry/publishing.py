"""Commit an expert, its classes, the new version and the task's success, all or nothing."""

import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from pedcc.errors import some
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, Effect, create_if_absent
from pedcc.registry.leases import Lease, Outdated, end_task
from pedcc.registry.ordering import Overtaking
from pedcc.registry.tables import classes, experts, outputs
from pedcc.registry.tasks import TaskSummary
from pedcc.schemas.catalogue import CollectionSettings


@dataclass(frozen=True)
class NewExpert:
    architecture: str
    artifact: str  # its key in the store
    size: int
    settings: dict[str, Any]
    metrics: dict[str, Any]
    outputs: list[tuple[str, int]]  # each output's label and images
    pixel_range: tuple[float, float] | None = None  # by which it learned any deep images


def publish(
    database: Database,
    lease: Lease,
    expert: NewExpert,
    summary: TaskSummary,
    admit: Callable[[dict[str, Any] | None, Collection[str], Collection[str]], list[str]],
) -> int:
    """Return the new version.

    `admit` sees the collection's encoder, the task's labels and the collection's while nothing else can change them.
    It returns warnings for the task, or raises to call the publishing off.
    """
    expert_id = uuid.uuid4().hex
    with database.write() as connection:
        create_if_absent(database, connection, lease.collection, lease.encoder, CollectionSettings())
        edit = Edit(database, connection, lease.collection)
        if expert.pixel_range:
            if tuple(edit.settings.get("pixel_range") or expert.pixel_range) != expert.pixel_range:
                raise Outdated
            edit.settings["pixel_range"] = expert.pixel_range
        overtaking = Overtaking(connection, edit.collection_id, lease)
        named = overtaking.targets(summary.classes)
        targets = {label: target for label, target in named.items() if not target.superseded}
        labels = sorted({target.label for target in targets.values()})
        warnings = admit(edit.encoder, labels, [row["label"] for row in edit.rows(classes)])
        if dropped := sorted(named.keys() - targets.keys()):
            warnings.append(f"A later change deleted or replaced {some(dropped)}, so these images of it do not count.")
        summary = replace(summary, warnings=summary.warnings + warnings)
        outcome = {"expert_id": expert_id, "version": edit.version, "has_upload": False}
        end_task(database, connection, lease, "succeeded", summary, **outcome)

        row = {name: value for name, value in vars(expert).items() if name not in ("outputs", "pixel_range")}
        identity = {"id": expert_id, "task_id": lease.task_id, "collection_id": edit.collection_id}
        connection.execute(experts.insert().values(**identity, **row, images=summary.accepted, created_at=database.now))
        if lease.options.replace:
            edit.end(outputs, _replaced(edit, lease, overtaking, {target.origin for target in targets.values()}))
        class_ids = {label: target.class_id or uuid.uuid4().hex for label, target in targets.items()}
        new = [label for label, target in targets.items() if not target.class_id]
        edit.add(classes, [{"id": class_ids[label], "label": label, "metadata": {}} for label in new])
        edit.add(
            outputs,
            [
                {"expert_id": expert_id, "output": output, "class_id": class_ids[label], "images": images}
                for output, (label, images) in enumerate(expert.outputs)
                if label in targets
            ],
        )
        verb = (
            "Replaced" if lease.options.replace else "Corrected" if expert.architecture == "correction" else "Learned"
        )
        effect = Effect(replaced=sorted(class_ids.values())) if lease.options.replace else None
        return edit.record(f"{verb} {some(summary.classes)}.", effect, lease.task_id).version


def _replaced(edit: Edit, lease: Lease, overtaking: Overtaking, origins: set[str | None]) -> list[sa.RowMapping]:
    """The outputs that earlier tasks gave these classes, wherever a later merge has put them."""
    lately = outputs.c.until.is_(None) | (outputs.c.until > lease.base_version)
    given = sa.select(outputs.c.expert_id, outputs.c.output, outputs.c.class_id, experts.c.task_id).join(experts)
    given = given.where(outputs.c.collection_id == edit.collection_id, lately).order_by(outputs.c.since.desc())
    first = {(row.expert_id, row.output): row for row in edit.connection.execute(given)}
    earlier = {key for key, row in first.items() if row.class_id in origins and row.task_id not in overtaking.task_ids}
    return [row for row in edit.rows(outputs) if (row["expert_id"], row["output"]) in earlier]
