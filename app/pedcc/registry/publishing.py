"""Commit an expert, its classes, the new version and the task's success, all or nothing."""

import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from pedcc.registry.database import Database
from pedcc.registry.leases import Lease, end_task
from pedcc.registry.tables import classes, collections, experts, held_at, outputs, versions
from pedcc.registry.tasks import Account


@dataclass(frozen=True)
class NewExpert:
    architecture: str
    artifact: str  # its key in the store
    size: int
    settings: dict[str, Any]
    metrics: dict[str, Any]
    outputs: list[tuple[str, int]]  # each output's label and images


def publish(
    database: Database,
    lease: Lease,
    expert: NewExpert,
    account: Account,
    *,
    first_settings: dict[str, Any],
    admit: Callable[[dict[str, Any], Collection[str]], list[str]],
) -> int:
    """Return the new version.

    `admit` sees the collection's encoder and labels while nothing else can change them. It
    returns warnings for the task, or raises to call the publishing off.
    """
    expert_id, now = uuid.uuid4().hex, database.now
    with database.write() as connection:
        founding = {"id": uuid.uuid4().hex, "name": lease.collection, "encoder": lease.encoder, "created_at": now}
        connection.execute(database.insert_if_absent(collections).values(**founding, version=0))
        # This locks the collection's row, so publishers take turns from here to the commit.
        advance = collections.update().where(collections.c.name == lease.collection)
        collection = connection.execute(advance.values(version=collections.c.version + 1).returning(collections)).one()
        version, here = collection.version, {"collection_id": collection.id}

        known = sa.select(classes.c.label, classes.c.id).where(held_at(classes, collection.id, version))
        class_ids = dict(connection.execute(known).all())
        account = replace(account, warnings=account.warnings + admit(collection.encoder, class_ids.keys()))
        outcome = {"expert_id": expert_id, "version": version, "has_upload": False}
        end_task(database, connection, lease, "succeeded", account, **outcome)

        before = sa.select(versions.c.settings).filter_by(**here, number=version - 1)
        change = {"number": version, "change": f"Task {lease.task_id} added the expert {expert_id}."}
        settings = connection.scalar(before) or first_settings
        connection.execute(versions.insert().values(**here, **change, settings=settings, created_at=now))

        row = {name: value for name, value in vars(expert).items() if name != "outputs"}
        identity = {"id": expert_id, "task_id": lease.task_id, "images": account.accepted}
        connection.execute(experts.insert().values(**here, **identity, **row, created_at=now))
        if new := {label: uuid.uuid4().hex for label, _ in expert.outputs if label not in class_ids}:
            rows = [{"id": class_id, "label": label, "metadata": {}} for label, class_id in new.items()]
            connection.execute(classes.insert().values(**here, since=version), rows)
        class_ids |= new
        connection.execute(
            outputs.insert().values(**here, since=version, expert_id=expert_id),
            [
                {"output": output, "class_id": class_ids[label], "images": images}
                for output, (label, images) in enumerate(expert.outputs)
            ],
        )
    return int(version)
