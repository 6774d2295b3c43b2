"""What a rebuild starts from, and its commit: another encoder and new networks for the same examples."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.errors import Conflict, some
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, Pin, Row
from pedcc.registry.features import Encoding
from pedcc.registry.leases import Lease, Outdated, end_task
from pedcc.registry.publishing import NewNetwork
from pedcc.registry.tables import (
    COUNTING,
    UNDER_WAY,
    UNTRAINED,
    classes,
    examples,
    experts,
    images,
    networks,
    tasks,
)
from pedcc.registry.tasks import NewTask, TaskSummary, add_task
from pedcc.registry.tuned_encoders import switch_to
from pedcc.schemas.tasks import RebuildRequest, TaskOptions


class Material(NamedTuple):
    """An example, and what there is of its image."""

    image_id: str | None
    copy_group: str | None
    name: str | None
    task_id: str
    expert_id: str
    class_id: str
    output: int
    images: int
    counts: bool
    digest: str | None
    folder: str | None
    encoded: bool


class Retrained(NamedTuple):
    network: NewNetwork
    outputs: dict[str, int]  # by image id


@dataclass(frozen=True)
class Rebuilt:
    change: str
    encoder: Pin
    encoding: Encoding
    experts: dict[str, Retrained | None]  # None: its network takes pixels, and stays as it is
    labelled_by: dict[str, str]  # for each image that was trained on, the task whose label it learned


class Premise(NamedTuple):
    """What a tuning's work rests on. If either changes, it starts again."""

    encoding: Encoding  # the serving encoder's
    purges: int


def materials(database: Database, collection_id: str, encoding: Encoding) -> list[Material]:
    with database.read() as connection:
        return _materials(connection, collection_id, encoding)


def recipes(database: Database, collection_id: str) -> dict[str, TaskOptions]:
    """By expert id."""
    asked = sa.select(experts.c.id, tasks.c.options).join_from(experts, tasks, tasks.c.id == experts.c.task_id)
    with database.read() as connection:
        rows = connection.execute(asked.where(experts.c.collection_id == collection_id))
        return {expert_id: TaskOptions(**options) for expert_id, options in rows}


def require_kept(database: Database, collection_id: str) -> None:
    """Enough images for an encoder that has seen none of them."""
    with database.read() as connection:
        _losses(connection, collection_id, _materials(connection, collection_id, Encoding("", "")))


def queue_rebuild(edit: Edit, asked: RebuildRequest, encoder: Pin, key_id: str) -> str:
    """Return the task's id."""
    rebuilds = sa.select(tasks.c.id).filter_by(collection=edit.name, kind="rebuild")
    if other := edit.connection.scalar(rebuilds.where(UNDER_WAY).limit(1)):
        raise Conflict(f"The collection is being rebuilt already, by the task {other}. Wait, or cancel that.")
    then = edit.settings | asked.settings()
    encoding = Encoding.of(encoder, then.get("pixel_range"), then.get("region"))
    _losses(edit.connection, edit.collection_id, _materials(edit.connection, edit.collection_id, encoding))
    new = NewTask(uuid.uuid4().hex, edit.name, TaskOptions(), None, encoder, "", None, key_id, kind="rebuild")
    labels = sorted(row["label"] for row in edit.rows(classes))
    add_task(edit.database, edit.connection, replace(new, rebuild=asked), TaskSummary(0, labels, [], []))
    return new.id


def queue_asked_rebuild(database: Database, collection: str, asked: RebuildRequest, encoder: Pin, key_id: str) -> str:
    with database.write() as connection:
        return queue_rebuild(Edit(database, connection, collection), asked, encoder, key_id)


def keep_encoder(database: Database, lease: Lease, premise: Premise, summary: TaskSummary) -> None:
    """End a tuning that publishes nothing."""
    with database.write() as connection:
        edit = _editing(database, connection, lease, premise)
        end_task(database, connection, lease, "succeeded", summary, version=edit.version - 1)


def publish_rebuild(
    database: Database, lease: Lease, rebuilt: Rebuilt, summary: TaskSummary, premise: Premise | None = None
) -> int:
    """Return the new version. Raises `Outdated` if something was taught since the trainer last looked."""
    with database.write() as connection:
        edit = _editing(database, connection, lease, premise)
        switch_to(edit, rebuilt.encoder)
        edit.settings |= lease.rebuild.settings() if lease.rebuild else {}
        found = _materials(connection, edit.collection_id, edit.encoding)
        untrained = (m.counts and m.encoded and m.output >= 0 and m.expert_id not in rebuilt.experts for m in found)
        if edit.encoding != rebuilt.encoding or any(m.folder and not m.encoded for m in found) or any(untrained):
            raise Outdated
        warnings = _losses(connection, edit.collection_id, found)
        counting = [material for material in found if material.counts]
        done = replace(
            summary,
            accepted=sum(material.encoded for material in counting),
            removed=sum(material.images for material in counting if not material.encoded),
            warnings=summary.warnings + warnings,
        )
        end_task(database, connection, lease, "succeeded", done, version=edit.version)

        edit.end(examples, [*edit.unencoded(), *edit.rows(examples, examples.c.image_id.is_(None))])
        staying = {expert_id for expert_id, retrained in rebuilt.experts.items() if retrained is None}
        rows = [row for row in edit.rows(examples) if row["expert_id"] not in staying]
        changed = [row for row in rows if _output(row, rebuilt) != row["output"]]
        edit.end(examples, changed)
        edit.add(examples, [{**row, "output": _output(row, rebuilt)} for row in changed])
        old = [row for row in edit.rows(networks) if row["expert_id"] not in staying]
        edit.end(networks, old)
        new = ((row["expert_id"], rebuilt.experts.get(row["expert_id"])) for row in old)
        edit.add(networks, [(found.network if found else NewNetwork()).row(expert_id) for expert_id, found in new])
        return edit.record(rebuilt.change, task_id=lease.task_id).version


def _editing(database: Database, connection: sa.Connection, lease: Lease, premise: Premise | None) -> Edit:
    edit = Edit(database, connection, lease.collection)
    if premise and premise != (edit.encoding, edit.purges):
        raise Outdated
    return edit


def _output(row: Row, rebuilt: Rebuilt) -> int:
    retrained, image_id = rebuilt.experts.get(row["expert_id"]), row["image_id"]
    if retrained and image_id in retrained.outputs and rebuilt.labelled_by[image_id] == row["task_id"]:
        return retrained.outputs[image_id]
    return min(int(row["output"]), UNTRAINED)


def _materials(connection: sa.Connection, collection_id: str, encoding: Encoding) -> list[Material]:
    query = sa.select(
        *examples.c["image_id", "copy_group", "name", "task_id", "expert_id", "class_id", "output", "images"],
        COUNTING,
        *images.c["digest", "folder"],
        encoding.covers(examples.c.image_id),
    ).outerjoin_from(examples, images)
    present = query.where(examples.c.collection_id == collection_id, examples.c.until.is_(None))
    return [Material._make(row) for row in connection.execute(present.order_by(examples.c.position))]


def _losses(connection: sa.Connection, collection_id: str, found: Sequence[Material]) -> list[str]:
    """Warn of the images that were not kept. Refuse if a class would lose most of its own."""
    held, lost = Counter[str](), Counter[str]()
    for material in found:
        if material.counts:
            held[material.class_id] += material.images
            lost[material.class_id] += material.images * (not material.folder and not material.encoded)
    named = sa.select(classes.c.id, classes.c.label).filter_by(collection_id=collection_id, until=None)
    labels = dict(connection.execute(named).all())
    if bare := sorted(labels[class_id] for class_id, count in lost.items() if 2 * count > held[class_id]):
        raise Conflict(
            f"A rebuild or a tuning needs kept images, and these classes have none, or under half of theirs: "
            f"{some(bare, 20)}. Turn on keep_images and send their photos again, or send others with `replace`."
        )
    thinned = sorted(labels[class_id] for class_id in +lost)
    return [f"Of {some(thinned)}, {lost.total():,} images were not kept, and no longer count."] if thinned else []
