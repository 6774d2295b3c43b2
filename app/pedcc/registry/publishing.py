"""Commit a task's examples, its expert, the new version and its success, all or nothing."""

import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from pedcc.errors import some
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, Effect, create_if_absent
from pedcc.registry.features import Encoding
from pedcc.registry.leases import Lease, Outdated, end_task
from pedcc.registry.planning import Arrival, Lesson, Plan, plan, synced_folders
from pedcc.registry.records import copy_groups
from pedcc.registry.tables import UNDER_WAY, UNTRAINED, classes, examples, experts, networks, tasks
from pedcc.registry.tasks import TaskSummary
from pedcc.schemas.catalogue import CollectionSettings

Admit = Callable[[Collection[str], Collection[str]], list[str]]


@dataclass(frozen=True)
class NewNetwork:
    """By default, none: that of an expert which holds only corrections."""

    architecture: str = "correction"
    artifact: str | None = None  # its key in the store
    size: int = 0
    side: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    trained: list[int] = field(default_factory=list)

    def row(self, expert_id: str) -> dict[str, Any]:
        return vars(self) | {"expert_id": expert_id, "adopted": None}


@dataclass(frozen=True)
class Learned:
    lesson: Lesson
    encoding: Encoding  # in which its images have features
    network: NewNetwork
    outputs: dict[str, int]  # by image id, for those that it learned
    renews: bool = False  # see `Plan`
    metrics: dict[str, Any] = field(default_factory=dict)
    pixel_range: tuple[float, float] | None = None  # by which it read any deep images


def publish(database: Database, lease: Lease, learned: Learned, summary: TaskSummary, admit: Admit) -> int:
    """Return the version that holds it, which is no new one if nothing has changed.

    `admit` sees the task's labels and the collection's while nothing else can change them.
    It returns warnings for the task, or raises to call the publishing off.
    """
    with database.write() as connection:
        new = lease.collection, lease.encoder, CollectionSettings(), lease.keep_images, lease.tuning
        create_if_absent(database, connection, *new)
        edit = Edit(database, connection, lease.collection)
        if learned.pixel_range and not edit.settings.get("pixel_range"):
            edit.settings["pixel_range"] = learned.pixel_range
        if edit.encoding != learned.encoding:
            raise Outdated
        made = plan(connection, edit.collection_id, lease.turn, learned.lesson)
        made.renews |= learned.renews or _overtakes(connection, lease)
        summary = _summed_up(summary, made, admit)
        expert_id = uuid.uuid4().hex if made.arrivals else None
        version = edit.version if made.arrivals or made.removed else edit.version - 1
        end_task(database, connection, lease, "succeeded", summary, expert_id=expert_id, version=version)
        if version < edit.version:
            return version

        edit.change(examples, made.leaving, displaced_by=lease.task_id)
        class_ids = _add_expert(edit, lease, learned, made, expert_id) if expert_id else {}
        effect = Effect(replaced=sorted(set(class_ids.values()))) if lease.options.replace else Effect()
        if lease.options.sync:
            effect["synced"] = synced_folders(learned.lesson)
        return edit.record(_change(lease, learned, made), effect, lease.task_id).version


def _overtakes(connection: sa.Connection, lease: Lease) -> bool:
    """An earlier task has yet to end. It must then find this one's word on each image, also where that was no news."""
    earlier = (tasks.c.collection == lease.collection) & (tasks.c.position < lease.turn.position)
    waiting = UNDER_WAY & (tasks.c.kind == "learn")
    return bool(connection.scalar(sa.select(sa.exists().where(earlier, waiting))))


def _summed_up(summary: TaskSummary, made: Plan, admit: Admit) -> TaskSummary:
    targets = made.targets
    warnings = admit(sorted({target.label for target in targets.values() if not target.deleted}), made.labels.values())
    if dropped := sorted(label for label, target in targets.items() if target.deleted or target.replaced_by):
        warnings.append(f"A later change deleted or replaced {some(dropped)}, so these images of it do not count.")
    return replace(
        summary,
        accepted=len(made.new) + len(made.moved),
        already_taught=len(made.unchanged),
        relabelled=len(made.moved),
        removed=sum(row["images"] for row in made.removed),
        warnings=summary.warnings + warnings,
    )


def _add_expert(edit: Edit, lease: Lease, learned: Learned, made: Plan, expert_id: str) -> dict[str, str]:
    """Return the classes' ids, by the task's labels."""
    row = {"id": expert_id, "task_id": lease.task_id, "collection_id": edit.collection_id, "metrics": learned.metrics}
    edit.connection.execute(experts.insert().values(**row, images=len(made.arrivals), created_at=edit.database.now))
    edit.add(networks, [learned.network.row(expert_id)])
    targets = {label: made.targets[label] for label in sorted({arrival.sent.label for arrival in made.arrivals})}
    edit.wake({target.class_id for target in targets.values() if target.class_id})
    class_ids = {label: target.class_id or uuid.uuid4().hex for label, target in targets.items()}
    new = [label for label, target in targets.items() if not target.class_id]
    edit.add(classes, [{"id": class_ids[label], "label": label, "metadata": {}} for label in new])
    groups = copy_groups(edit.connection, [arrival.sent.image_id for arrival in made.arrivals], edit.encoding)

    def example(arrival: Arrival) -> dict[str, object]:
        image_id, name, label = arrival.sent
        return {
            "image_id": image_id,
            "copy_group": groups[image_id],
            "name": name,
            "images": 1,
            "class_id": class_ids[label],
            "expert_id": expert_id,
            "output": learned.outputs.get(image_id, UNTRAINED),
            "task_id": lease.task_id,
            "displaced_by": arrival.displaced_by,
        }

    edit.add(examples, [example(arrival) for arrival in made.arrivals])
    return class_ids


def _change(lease: Lease, learned: Learned, made: Plan) -> str:
    if not made.arrivals:
        return f"Removed images of {some(made.labels.get(row['class_id'], '') for row in made.removed)}."
    verb = "Replaced" if lease.options.replace else "Learned" if learned.network.artifact else "Corrected"
    return f"{verb} {some(sorted(arrival.sent.label for arrival in made.arrivals))}."
