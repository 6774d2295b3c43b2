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


def _span(index: bool = True) -> tuple[sa.Column[Any], ...]:
    return (
        _required("collection_id", sa.Text, sa.ForeignKey("collections.id"), index=index),
        _required("since", sa.Integer),
        sa.Column("until", sa.Integer),
    )


def _partial_index(name: str, column: str, where: str) -> sa.Index:
    return sa.Index(name, column, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def spanning(table: sa.Table, version: int) -> sa.ColumnElement[bool]:
    """For rows that are picked by ids. Told their collection as well, SQLite would go through all of it."""
    return (table.c.since <= version) & (table.c.until.is_(None) | (table.c.until > version))


def held_at(table: sa.Table, collection_id: str, version: int) -> sa.ColumnElement[bool]:
    return (table.c.collection_id == collection_id) & spanning(table, version)


# One row. Its id prefixes every stored file, so one registry never cleans up another's.
installation = sa.Table("installation", metadata, sa.Column("id", sa.Text, primary_key=True))

collections = sa.Table(
    "collections",
    metadata,
    _position(),
    _required("id", sa.Text, unique=True),
    _required("name", sa.Text, unique=True),
    _required("encoder", sa.JSON),  # the present version's; JSON's null for none
    _required("keep_images", sa.Boolean, server_default=sa.false()),  # of no version: a restore must not turn it on
    _required("tuning", sa.Text, server_default="manual"),  # of no version either
    _required("review", sa.Text, server_default="off"),  # nor this
    _required("purges", sa.Integer, server_default="0"),  # how often something was erased; see `purging`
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
    sa.Column("encoder", sa.JSON),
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
    sa.Column("group", sa.Text),
)

experts = sa.Table(
    "experts",
    metadata,
    _position(),
    _required("collection_id", sa.Text, sa.ForeignKey("collections.id"), index=True),
    _required("id", sa.Text, unique=True),
    _required("task_id", sa.Text, unique=True),
    _required("purged", sa.Boolean, server_default=sa.false()),
    _required("images", sa.Integer),
    _required("metrics", sa.JSON),
    _required("created_at", sa.Double),
)

# Each expert's network. A rebuild gives it another.
networks = sa.Table(
    "networks",
    metadata,
    _position(),
    *_span(),
    _required("expert_id", sa.Text, sa.ForeignKey("experts.id"), index=True),
    _required("architecture", sa.Text),
    sa.Column("artifact", sa.Text),  # null for corrections alone, and once purged
    _required("size", sa.BigInteger),  # of the artifact
    sa.Column("side", sa.Integer),  # of the pixels that a network of its own takes
    _required("settings", sa.JSON),
    _required("trained", sa.JSON),  # how many images each output learned from
    # Null, unless release 0.1 wrote the artifact, with the sums of its images and some of their features.
    # Then: those of its photos, by position, that have since got a record.
    sa.Column("adopted", sa.JSON(none_as_null=True)),
)

# Tuned encoders. A version whose encoder has no row here can no longer be restored.
encoders = sa.Table(
    "encoders",
    metadata,
    _position(),
    _required("collection_id", sa.Text, sa.ForeignKey("collections.id"), index=True),
    _required("task_id", sa.Text),
    _required("artifact", sa.Text, unique=True),
    _required("encoding", sa.Text),  # `Encoding.plain`
    _required("origin", sa.JSON),  # the untuned encoder that the collection had, or that was named
    _required("trained_on", sa.JSON),  # image ids
    _required("published", sa.Boolean, server_default=sa.false()),
    _required("tainted", sa.Boolean, server_default=sa.false()),  # one of those images was purged
)

# One for each distinct file of a collection. It is written before the version that first holds it.
images = sa.Table(
    "images",
    metadata,
    _position(),
    _required("id", sa.Text, unique=True),
    _required("collection", sa.Text, index=True),  # by name, as for tasks
    _required("digest", sa.Text),
    _required("sketch", sa.LargeBinary),
    _required("copy_group", sa.Text),  # the id of the first of its near copies
    _required("task_id", sa.Text, index=True),  # that wrote this row
    sa.Column("folder", sa.Text, index=True),  # in the store, named after a task. Null if the file is not kept
)

features = sa.Table(
    "features",
    metadata,
    sa.Column("image_id", sa.Text, sa.ForeignKey("images.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("encoding", sa.Text, primary_key=True),  # see `Encoding`
    _required("vector", sa.LargeBinary),  # float16 [views, D]
    sa.Column("patches", sa.LargeBinary),  # if the encoder gives them; see `ml.inspection.patches`
)

UNTRAINED = -1  # in place of an output: no network has learned the image under its present class
CORRECTION = -2  # in place of an output: the image is remembered as a further centre of its class

# An image under a class. What a task replaces, moves or removes stays here as displaced, so that it can be undone.
# A row with no image stands for all the images of one class that an expert of release 0.1 holds only as sums.
examples = sa.Table(
    "examples",
    metadata,
    _position(),
    *_span(index=False),
    sa.Column("image_id", sa.Text, sa.ForeignKey("images.id"), index=True),
    sa.Column("copy_group", sa.Text),
    sa.Column("name", sa.Text),
    _required("images", sa.Integer),
    _required("class_id", sa.Text),
    _required("expert_id", sa.Text),  # of the task that sent the image
    _required("output", sa.Integer),
    _required("task_id", sa.Text),  # that gave it this class
    sa.Column("displaced_by", sa.Text),  # a task
    sa.Index("ix_examples_since", "collection_id", "since"),
    sa.Index("ix_examples_until", "collection_id", "until"),
    sa.Index("ix_examples_copy_group", "collection_id", "copy_group"),
    sa.Index("ix_examples_class_id", "class_id", "until"),
    sa.Index("ix_examples_expert_id", "expert_id", "until"),
    sa.Index("ix_examples_task_id", "task_id", "until"),
    _partial_index("ix_examples_displaced_by", "displaced_by", "displaced_by IS NOT NULL"),
    _partial_index("ix_examples_corrections", "expert_id", f"output = {CORRECTION}"),
)
COUNTING = examples.c.displaced_by.is_(None)

# The examples that count, summed up. An expert belongs to the versions of its outputs.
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
    _required("kind", sa.Text, server_default="learn"),
    _required("status", sa.Text, index=True),
    _required("attempt", sa.Integer),  # rises with every claim, and fences the claimant's writes
    _required("failures", sa.Integer),
    sa.Column("owner", sa.Text),
    _required("held_until", sa.Double),  # the lease of a running task, or the back-off of a queued one
    _required("progress", sa.JSON),
    _required("has_upload", sa.Boolean),  # or for a rebuild or a tuning, its work so far: it can be run or retried
    sa.Column("idempotency_key", sa.Text),
    _required("fingerprint", sa.Text),
    sa.Column("expert_id", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("error", sa.Text),
    _required("created_at", sa.Double),
    sa.Column("ended_at", sa.Double),
    _required("options", sa.JSON),
    _required("evaluation", sa.JSON),  # what to score; JSON's null for a task that learns
    sa.Column("rebuild", sa.JSON),  # what was asked of one
    sa.Column("tune", sa.JSON),  # what was asked of a tuning
    _required("encoder", sa.JSON),  # for a new collection, as are the next two; otherwise the one that was asked for
    _required("keep_images", sa.Boolean, server_default=sa.false()),
    _required("tuning", sa.Text, server_default="manual"),
    sa.Column("announced", sa.JSON(none_as_null=True)),  # see `announcements`, also for the next
    sa.Column("loading_until", sa.Double),
    sa.UniqueConstraint("collection", "idempotency_key"),
)

UNDER_WAY = tasks.c.status.in_(("queued", "running"))

# Apart from `tasks`, since these lists can be long and a heartbeat rewrites a whole row.
summaries = sa.Table(
    "accounts",
    metadata,
    sa.Column("task_id", sa.Text, sa.ForeignKey("tasks.id"), primary_key=True),
    _required("accepted", sa.Integer),
    _required("classes", sa.JSON),
    _required("skipped", sa.JSON),
    _required("warnings", sa.JSON),
    *(_required(count, sa.Integer, server_default="0") for count in ("already_taught", "relabelled", "removed")),
    sa.Column("report", sa.JSON),
)

# Tasks that may have left records or files that nothing needs. A row is written first, and goes once they have.
sweeps = sa.Table("sweeps", metadata, _position(), _required("task_id", sa.Text))

# Predictions that wait for a person. They belong to no version, and to no backup.
reviews = sa.Table(
    "reviews",
    metadata,
    _position(),
    _required("id", sa.Text, unique=True),  # the prediction's
    _required("collection_id", sa.Text, sa.ForeignKey("collections.id"), index=True),
    _required("copy_of", sa.Text, index=True),  # the first of its near copies, which alone has files and the last two
    _required("answer", sa.JSON),
    _required("key_id", sa.Text),
    _required("encoding", sa.Text),  # vectors compare only within one
    _required("sketch", sa.LargeBinary),
    _required("vector", sa.LargeBinary),  # float16
    _required("created_at", sa.Double),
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
