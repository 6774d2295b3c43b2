"""Create the registry."""

import uuid
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.bulk_insert(
        op.create_table("installation", sa.Column("id", sa.Text, primary_key=True)), [{"id": uuid.uuid4().hex}]
    )
    _table(
        "collections",
        *_required(id=sa.Text, name=sa.Text, encoder=sa.JSON, version=sa.Integer, created_at=sa.Double),
        unique=["id", "name"],
    )
    op.create_table(
        "versions",
        _reference("collection_id", "collections.id", primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        *_required(change=sa.Text, settings=sa.JSON, created_at=sa.Double),
    )
    _table("classes", *_span(), *_required(id=sa.Text, label=sa.Text, metadata=sa.JSON), indexed=["id"])
    _table(
        "experts",
        _reference("collection_id", "collections.id", index=True),
        *_required(id=sa.Text, task_id=sa.Text, architecture=sa.Text, size=sa.BigInteger),
        *_required(images=sa.Integer, settings=sa.JSON, metrics=sa.JSON, created_at=sa.Double),
        *_optional(artifact=sa.Text),
        unique=["id", "task_id"],
    )
    _table(
        "outputs",
        *_span(),
        _reference("expert_id", "experts.id", index=True),
        *_required(output=sa.Integer, class_id=sa.Text, images=sa.Integer),
        indexed=["class_id"],
    )
    _table(
        "tasks",
        *_required(id=sa.Text, collection=sa.Text, status=sa.Text, attempt=sa.Integer, failures=sa.Integer),
        *_required(held_until=sa.Double, progress=sa.JSON, evaluation=sa.JSON),
        *_required(has_upload=sa.Boolean, fingerprint=sa.Text, created_at=sa.Double, options=sa.JSON, encoder=sa.JSON),
        *_optional(owner=sa.Text, idempotency_key=sa.Text, expert_id=sa.Text, version=sa.Integer),
        *_optional(error=sa.Text, ended_at=sa.Double),
        sa.UniqueConstraint("collection", "idempotency_key"),
        unique=["id"],
        indexed=["collection", "status"],
    )
    op.create_table(
        "accounts",
        _reference("task_id", "tasks.id", primary_key=True),
        *_required(accepted=sa.Integer, classes=sa.JSON, skipped=sa.JSON, warnings=sa.JSON),
        *_optional(report=sa.JSON),
    )
    _table(
        "keys",
        *_required(id=sa.Text, digest=sa.Text, role=sa.Text, created_at=sa.Double),
        *_optional(name=sa.Text, collection=sa.Text),
        unique=["id", "digest"],
    )


def _table(name: str, *items: Any, unique: Sequence[str] = (), indexed: Sequence[str] = ()) -> None:
    op.create_table(
        name, sa.Column("position", sa.Integer, primary_key=True), *items, *map(sa.UniqueConstraint, unique)
    )
    for column in indexed:
        op.create_index(f"ix_{name}_{column}", name, [column])


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]


def _reference(name: str, target: str, **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey(target), nullable=False, **options)


def _span() -> list[sa.Column[Any]]:
    collection = _reference("collection_id", "collections.id", index=True)
    return [collection, *_required(since=sa.Integer), *_optional(until=sa.Integer)]
