"""Take one task back, and leave the collection as if it had never been sent."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from pedcc.registry.database import in_chunks
from pedcc.registry.editing import Edit, Row, identity
from pedcc.registry.ordering import in_effect
from pedcc.registry.tables import UNTRAINED, examples, spanning, tasks, versions


def take_back(edit: Edit, task_id: str) -> bool:
    """Return whether any of it was in effect."""
    task = edit.connection.execute(sa.select(tasks.c.position, tasks.c.expert_id).filter_by(id=task_id)).one()
    own, displaced = edit.examples("task_id", [task_id]), edit.examples("displaced_by", [task_id])
    # Images that it sent, and that were relabelled since.
    relabelled = [
        row for row in edit.examples("expert_id", filter(None, [task.expert_id])) if row["task_id"] != task_id
    ]
    earlier = {row["image_id"]: row for row in displaced if row["image_id"]}
    heirs = [
        {**row, "expert_id": earlier[row["image_id"]]["expert_id"], "output": min(row["output"], UNTRAINED)}
        for row in relabelled
        if row["image_id"] in earlier
    ]
    successors = _successors(edit, task_id, task.position, own, displaced) if displaced else []
    revived = [{**row, "displaced_by": successor} for row, successor in zip(displaced, successors, strict=True)]
    edit.end(examples, list({row["position"]: row for row in [*own, *relabelled, *displaced]}.values()))
    woken = edit.wake({row["class_id"] for row in revived if row["displaced_by"] is None})
    edit.add(examples, [{**row, "class_id": woken.get(row["class_id"], row["class_id"])} for row in revived] + heirs)
    return bool(own or relabelled or displaced)


def _successors(edit: Edit, task_id: str, position: int, own: list[Row], displaced: list[Row]) -> list[str | None]:
    """For each example that the task displaced: the first later task that would have displaced it instead."""
    later = sa.select(tasks.c.id, tasks.c.position).where(tasks.c.collection == edit.name, tasks.c.position > position)
    order: dict[str, int] = dict(edit.connection.execute(later).all())
    replaces = _replaces(edit, order)
    replaced: defaultdict[object, list[str]] = defaultdict(list)
    for replace in replaces:  # by the classes as they were at that time
        then = sa.select(examples).where(spanning(examples, replace["number"]))
        for chunk in in_chunks(replace["effect"]["replaced"]):
            for earlier in edit.connection.execute(then.where(examples.c.class_id.in_(chunk))).mappings():
                replaced[identity(earlier)].append(replace["task_id"])
    claimed: defaultdict[str | None, list[str]] = defaultdict(list)
    for row in edit.examples("image_id", {row["image_id"] for row in displaced} - {None}):
        claimed[row["image_id"]].append(row["task_id"])
    whole_classes = {replace["task_id"] for replace in replaces}
    for row in own:
        if row["displaced_by"] not in whole_classes:  # so the image itself was removed
            claimed[row["image_id"]].append(row["displaced_by"])
    claimed.pop(None, None)
    rivals = (order.keys() & {*replaced[identity(row)], *claimed[row["image_id"]]} for row in displaced)
    return [min(found, key=order.__getitem__, default=None) for found in rivals]


def _replaces(edit: Edit, later: dict[str, int]) -> Sequence[Row]:
    made = sa.select(versions.c.number, versions.c.task_id, versions.c.effect).where(
        versions.c.collection_id == edit.collection_id, in_effect(versions.c.task_id)
    )
    rows = edit.connection.execute(made).mappings()
    return [row for row in rows if row["task_id"] in later and "replaced" in (row["effect"] or {})]
