"""The registry's tables. Times are seconds since 1970, on the database's clock.

A version is not stored as a list. A row that describes a collection holds from version `since`
up to, but not including, `until`, so the history grows only with what changes.
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _required(name: str, kind: Any, *constraints: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False, **options)


def _position() -> sa.Column[int]:
    """The order of creation, for lists. Never a way to find what is new: it commits out of order."""
    return sa.Column("position", sa.Integer, primary_key=True)


def _span() -> tuple[sa.Column[Any], ...]:
    return (
        _required("collection_id", sa.Text, sa.ForeignKey("collections.id"), index=True),
        _required("since", sa.Integer),
        sa.Column("until", sa.Integer),
    )


def held_at(table: sa.Table, collection_id: str, version: int) -> sa.ColumnElement[bool]:
    ended_later = table.c.until.is_(None) | (table.c.until > version)
    return (table.c.collection_id == collection_id) & (table.c.since <= version) & ended_later


# One row. Its id prefixes every stored file, so one registry never cleans up another's.
installation = sa.Table("installation", metadata, sa.Column("id", sa.Text, primary_key=True))

collections = sa.Table(
    "collections",
    metadata,
    _position(),
    _required("id", sa.Text, unique=True),
    _required("name", sa.Text, unique=True),
    _required("encoder", sa.JSON),  # JSON's null for none
    _required("version", sa.Integer),
    _required("finds_pixel_range", sa.Boolean, server_default=sa.true()),  # from its first task with deep images
    _required("created_at", sa.Double),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("collection_id", sa.Text, sa.ForeignKey("collections.id"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    _required("change", sa.Text),
    sa.Column("task_id", sa.Text),  # of the task that made it, if one did
    sa.Column("effect", sa.JSON),  # see `editing.Effect`
    _required("settings", sa.JSON),
    _required("created_at", sa.Double),
)

classes = sa.Table(
    "classes",
    metadata,
    _position(),
    *_span(),
    _required("id", sa.Text, index=True),
    _required("label", sa.Text),
    _required("metadata", sa.JSON),
)

experts = sa.Table(
    "experts",
    metadata,
    _position(),
    _required("collection_id", sa.Text, sa.ForeignKey("collections.id"), index=True),
    _required("id", sa.Text, unique=True),
    _required("task_id", sa.Text, unique=True),
    _required("architecture", sa.Text),
    sa.Column("artifact", sa.Text),  # null once purged
    _required("size", sa.BigInteger),
    _required("images", sa.Integer),
    _required("settings", sa.JSON),
    _required("metrics", sa.JSON),
    _required("created_at", sa.Double),
)

# Which class each of an expert's stored labels stands for. An expert belongs to the versions of its outputs.
outputs = sa.Table(
    "outputs",
    metadata,
    _position(),
    *_span(),
    _required("expert_id", sa.Text, sa.ForeignKey("experts.id"), index=True),
    _required("output", sa.Integer),
    _required("class_id", sa.Text, index=True),
    _required("images", sa.Integer),
)

tasks = sa.Table(
    "tasks",
    metadata,
    _position(),
    _required("id", sa.Text, unique=True),
    _required("collection", sa.Text, index=True),  # by name: it exists once a task has succeeded
    _required("base_version", sa.Integer, server_default="0"),  # the collection's, when the task was accepted
    sa.Column("key_id", sa.Text),  # of the key that sent it
    sa.Column("key_name", sa.Text),
    _required("status", sa.Text, index=True),
    _required("attempt", sa.Integer),  # rises with every claim, and fences the claimant's writes
    _required("failures", sa.Integer),
    sa.Column("owner", sa.Text),
    _required("held_until", sa.Double),  # the lease of a running task, or the back-off of a queued one
    _required("progress", sa.JSON),
    _required("has_upload", sa.Boolean),
    sa.Column("idempotency_key", sa.Text),
    _required("fingerprint", sa.Text),
    sa.Column("expert_id", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("error", sa.Text),
    _required("created_at", sa.Double),
    sa.Column("ended_at", sa.Double),
    _required("options", sa.JSON),
    _required("evaluation", sa.JSON),  # what to score; JSON's null for a task that learns
    _required("encoder", sa.JSON),
    sa.UniqueConstraint("collection", "idempotency_key"),
)

# Apart from `tasks`, since these lists can be long and a heartbeat rewrites a whole row.
summaries = sa.Table(
    "accounts",
    metadata,
    sa.Column("task_id", sa.Text, sa.ForeignKey("tasks.id"), primary_key=True),
    _required("accepted", sa.Integer),
    _required("classes", sa.JSON),
    _required("skipped", sa.JSON),
    _required("warnings", sa.JSON),
    sa.Column("report", sa.JSON),
)

keys = sa.Table(
    "keys",
    metadata,
    _position(),
    _required("id", sa.Text, unique=True),
    _required("digest", sa.Text, unique=True),
    _required("role", sa.Text),
    sa.Column("name", sa.Text),
    sa.Column("collection", sa.Text),
    _required("created_at", sa.Double),
)
