"""Commit an expert, its classes, the new version and the task's success, all or nothing."""

import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from pedcc.errors import some
from pedcc.registry.database import Database
from pedcc.registry.editing import Edit, found
from pedcc.registry.leases import Lease, end_task
from pedcc.registry.tables import classes, experts, outputs
from pedcc.registry.tasks import Account
from pedcc.schemas.catalogue import CollectionSettings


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
    admit: Callable[[dict[str, Any] | None, Collection[str]], list[str]],
) -> int:
    """Return the new version.

    `admit` sees the collection's encoder and labels while nothing else can change them. It
    returns warnings for the task, or raises to call the publishing off.
    """
    expert_id = uuid.uuid4().hex
    with database.write() as connection:
        found(database, connection, lease.collection, lease.encoder, CollectionSettings())
        edit = Edit(database, connection, lease.collection)
        class_ids = {row["label"]: row["id"] for row in edit.rows(classes)}
        account = replace(account, warnings=account.warnings + admit(edit.encoder, class_ids.keys()))
        outcome = {"expert_id": expert_id, "version": edit.version, "has_upload": False}
        end_task(database, connection, lease, "succeeded", account, **outcome)

        row = {name: value for name, value in vars(expert).items() if name != "outputs"}
        identity = {"id": expert_id, "task_id": lease.task_id, "collection_id": edit.collection_id}
        connection.execute(experts.insert().values(**identity, **row, images=account.accepted, created_at=database.now))
        if lease.options.replace:
            replaced = {class_ids.get(label) for label in account.classes}
            edit.end(outputs, [row for row in edit.rows(outputs) if row["class_id"] in replaced])
        new = {label: uuid.uuid4().hex for label in account.classes if label not in class_ids}
        edit.add(classes, [{"id": class_id, "label": label, "metadata": {}} for label, class_id in new.items()])
        class_ids |= new
        edit.add(
            outputs,
            [
                {"expert_id": expert_id, "output": output, "class_id": class_ids[label], "images": images}
                for output, (label, images) in enumerate(expert.outputs)
            ],
        )
        verb = (
            "Replaced" if lease.options.replace else "Corrected" if expert.architecture == "correction" else "Learned"
        )
        return edit.record(f"{verb} {some(account.classes)}.").version
