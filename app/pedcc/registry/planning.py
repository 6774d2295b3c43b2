"""What a batch would do to a collection. A preview, the trainer and the commit all ask this, and it writes nothing."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.catalogue import Version
from pedcc.registry.database import Database, in_chunks
from pedcc.registry.editing import Row, identity, present_examples
from pedcc.registry.ordering import Overtaking, Target, Turn
from pedcc.registry.syncing import missing_from, top_folders
from pedcc.registry.tables import collections, examples, tasks
from pedcc.schemas.tasks import TaskOptions


class Sent(NamedTuple):
    image_id: str
    name: str
    label: str


@dataclass(frozen=True)
class Lesson:
    """All that a task says about a collection."""

    images: list[Sent]
    options: TaskOptions
    roots: list[str] = field(default_factory=list)  # see `Manifest.roots`
    skipped: list[str] = field(default_factory=list)  # names of files that were sent and could not be used


class Arrival(NamedTuple):
    sent: Sent
    previous: Row | None  # the image's example, which this one displaces
    displaced_by: str | None  # a later task that has overruled it already


@dataclass
class Plan:
    targets: dict[str, Target]  # by the task's labels
    labels: dict[str, str]  # the collection's, by class id
    new: list[Arrival] = field(default_factory=list)
    moved: list[Arrival] = field(default_factory=list)
    unchanged: list[Arrival] = field(default_factory=list)
    removed: list[Row] = field(default_factory=list)
    renews: bool = False  # the unchanged images pass to this task too, and are trained on again

    @property
    def arrivals(self) -> list[Arrival]:
        return self.new + self.moved + (self.unchanged if self.renews else [])

    @property
    def leaving(self) -> list[Row]:
        return self.removed + [arrival.previous for arrival in self.arrivals if arrival.previous]


def plan(connection: sa.Connection, collection_id: str, turn: Turn, lesson: Lesson) -> Plan:
    overtaking, options = Overtaking(connection, collection_id, turn), lesson.options
    made = Plan(overtaking.targets({sent.label for sent in lesson.images}), overtaking.labels)
    held: defaultdict[str, list[Row]] = defaultdict(list)
    for row in present_examples(connection, "image_id", [sent.image_id for sent in lesson.images]):
        held[row["image_id"]].append(row)
    for sent in lesson.images:
        target = made.targets[sent.label]
        if target.deleted:
            continue
        previous = next((row for row in held[sent.image_id] if _counted(row, overtaking)), None)
        rivals = {target.replaced_by, *(row["task_id"] for row in held[sent.image_id])}
        rivals.update([previous["displaced_by"]] if previous else overtaking.syncs_of(sent.name))
        successor = min(overtaking.tasks.keys() & rivals, key=overtaking.tasks.__getitem__, default=None)
        kind = made.new if not previous else made.unchanged if previous["class_id"] == target.class_id else made.moved
        kind.append(Arrival(sent, previous, successor))

    gone = _replaced(connection, turn, overtaking, made.targets.values()) if options.replace else []
    if options.sync:
        named = sa.select(examples).filter_by(collection_id=collection_id, until=None)
        rows = connection.execute(named.where(examples.c.image_id.is_not(None))).mappings()
        names = {sent.image_id: sent.name for sent in lesson.images}
        gone += missing_from([row for row in rows if _counted(row, overtaking)], names, lesson.roots, lesson.skipped)
    sent_ids = {sent.image_id for sent in lesson.images}
    made.removed = list({row["position"]: row for row in gone if row["image_id"] not in sent_ids}.values())
    made.renews = _renews(connection, made, options)
    return made


def plan_now(database: Database, collection: str, lesson: Lesson, turn: Turn | None) -> tuple[Version | None, Plan]:
    """On the present version, if there is one. With no `turn`, for a task that is accepted now."""
    latest = sa.select(collections.c.id, collections.c.version).filter_by(name=collection)
    with database.frozen() as connection:
        version = Version(*connection.execute(latest).one_or_none() or ("", 0))
        made = plan(connection, version.collection_id, turn or Turn(math.inf, version.number), lesson)
    return version if version.collection_id else None, made


def synced_folders(lesson: Lesson) -> list[str]:
    return sorted(top_folders(sent.name for sent in lesson.images))


def _counted(row: Row, overtaking: Overtaking) -> bool:
    """At the moment when the task was accepted."""
    later = overtaking.tasks
    return row["task_id"] not in later and (row["displaced_by"] is None or row["displaced_by"] in later)


def _replaced(connection: sa.Connection, turn: Turn, overtaking: Overtaking, targets: Collection[Target]) -> list[Row]:
    """What earlier tasks gave these classes, wherever a later merge has put it."""

    def lately_in(class_ids: set[str]) -> set[object]:
        query = sa.select(examples).where(examples.c.until.is_(None) | (examples.c.until > turn.base_version))
        chunks = (query.where(examples.c.class_id.in_(chunk)) for chunk in in_chunks(class_ids))
        return {identity(row) for chunk in chunks for row in connection.execute(chunk).mappings()}

    origins = {target.origin for target in targets if target.origin}
    rows = present_examples(connection, "class_id", {target.class_id for target in targets if target.class_id})
    if merged := overtaking.merged_away():
        own = lately_in(origins) - lately_in(merged - origins)
        rows = [row for row in rows if identity(row) in own]
    return [row for row in rows if _counted(row, overtaking)]


def _renews(connection: sa.Connection, made: Plan, options: TaskOptions) -> bool:
    """A `replace` that changes anything stands alone, and so does a network that was asked for in a new way."""
    changes, asked = bool(made.new or made.moved or made.removed), options.for_training()
    if changes and (options.replace or options.preset or options.architecture not in (None, "head")):
        return True
    holders = {arrival.previous["task_id"] for arrival in made.unchanged if arrival.previous} if asked else ()
    chunks = (sa.select(tasks.c.options).where(tasks.c.id.in_(chunk)) for chunk in in_chunks(holders))
    return any(TaskOptions(**then).for_training() != asked for chunk in chunks for then in connection.scalars(chunk))
