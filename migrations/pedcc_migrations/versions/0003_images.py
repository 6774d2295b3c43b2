"""Give every taught image a record, and every version its encoder and its networks."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _add_columns()
    _create_tables()
    op.execute("UPDATE tasks SET kind = 'evaluate' WHERE CAST(evaluation AS TEXT) <> 'null'")
    op.execute("UPDATE versions SET encoder = (SELECT encoder FROM collections WHERE id = collection_id)")
    op.execute("UPDATE experts SET purged = true WHERE artifact IS NULL")
    op.execute(
        "INSERT INTO examples (collection_id, since, until, images, class_id, expert_id, output, task_id) "
        "SELECT o.collection_id, o.since, o.until, o.images, o.class_id, o.expert_id, o.output, e.task_id "
        "FROM outputs o JOIN experts e ON e.id = o.expert_id ORDER BY o.position"
    )
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection)
    _move_networks(connection, schema)
    _keep_what_was_replaced(connection, schema)
    for moved in ("architecture", "artifact", "size", "settings"):
        op.drop_column("experts", moved)


def _required(name: str, kind: Any, *constraints: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *constraints, nullable=False, **options)


def _add_columns() -> None:
    # Release 0.1 promised to erase uploads, so its collections and its waiting tasks keep none.
    for table, column in (("collections", "keep_images"), ("tasks", "keep_images"), ("experts", "purged")):
        op.add_column(table, _required(column, sa.Boolean, server_default=sa.false()))
    for count in ("already_taught", "relabelled", "removed"):
        op.add_column("accounts", _required(count, sa.Integer, server_default="0"))
    op.add_column("collections", _required("purges", sa.Integer, server_default="0"))
    op.add_column("versions", sa.Column("encoder", sa.JSON))
    op.add_column("tasks", _required("kind", sa.Text, server_default="learn"))
    op.add_column("tasks", sa.Column("rebuild", sa.JSON))


def _create_tables() -> None:
    def position() -> sa.Column[int]:
        return sa.Column("position", sa.Integer, primary_key=True)

    def span(index: bool) -> list[sa.Column[Any]]:
        collection = _required("collection_id", sa.Text, sa.ForeignKey("collections.id"), index=index)
        return [position(), collection, _required("since", sa.Integer), sa.Column("until", sa.Integer)]

    op.create_table(
        "networks",
        *span(index=True),
        _required("expert_id", sa.Text, sa.ForeignKey("experts.id"), index=True),
        _required("architecture", sa.Text),
        sa.Column("artifact", sa.Text),
        _required("size", sa.BigInteger),
        sa.Column("side", sa.Integer),
        _required("settings", sa.JSON),
        _required("trained", sa.JSON),
        sa.Column("adopted", sa.JSON),
    )
    op.create_table(
        "images",
        position(),
        _required("id", sa.Text, unique=True),
        _required("collection", sa.Text, index=True),
        _required("digest", sa.Text),
        _required("sketch", sa.LargeBinary),
        _required("copy_group", sa.Text),
        _required("task_id", sa.Text, index=True),
        sa.Column("folder", sa.Text, index=True),
    )
    op.create_table(
        "features",
        sa.Column("image_id", sa.Text, sa.ForeignKey("images.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("encoding", sa.Text, primary_key=True),
        _required("vector", sa.LargeBinary),
    )
    op.create_table(
        "examples",
        *span(index=False),
        sa.Column("image_id", sa.Text, sa.ForeignKey("images.id"), index=True),
        sa.Column("copy_group", sa.Text),
        sa.Column("name", sa.Text),
        _required("images", sa.Integer),
        _required("class_id", sa.Text),
        _required("expert_id", sa.Text),
        _required("output", sa.Integer),
        _required("task_id", sa.Text),
        sa.Column("displaced_by", sa.Text),
    )
    for column in ("since", "until", "copy_group"):
        op.create_index(f"ix_examples_{column}", "examples", ["collection_id", column])
    for column in ("class_id", "expert_id", "task_id"):
        op.create_index(f"ix_examples_{column}", "examples", [column, "until"])
    for name, column, where in (
        ("displaced_by", "displaced_by", sa.text("displaced_by IS NOT NULL")),
        ("corrections", "expert_id", sa.text("output = -2")),
    ):
        op.create_index(f"ix_examples_{name}", "examples", [column], sqlite_where=where, postgresql_where=where)
    op.create_table("sweeps", position(), _required("task_id", sa.Text))


def _move_networks(connection: sa.Connection, schema: sa.MetaData) -> None:
    experts, outputs, networks = (schema.tables[name] for name in ("experts", "outputs", "networks"))
    counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for row in connection.execute(sa.select(outputs)):
        counts[row.expert_id][row.output] = row.images
    for expert in connection.execute(sa.select(experts).order_by(experts.c.position)).mappings().all():
        own = counts[expert["id"]]
        same = {name: expert[name] for name in ("collection_id", "architecture", "artifact", "size", "settings")}
        trained = [own.get(output, 0) for output in range(max(own, default=-1) + 1)]
        connection.execute(
            networks.insert().values(**same, since=0, expert_id=expert["id"], trained=trained, adopted=[])
        )


def _keep_what_was_replaced(connection: sa.Connection, schema: sa.MetaData) -> None:
    """As displaced examples, so that undoing a `replace` brings them back. The newest first, since they nest."""
    tasks, experts, examples, versions = (schema.tables[name] for name in ("tasks", "experts", "examples", "versions"))
    made = sa.select(tasks.c.id, tasks.c.options, tasks.c.version, tasks.c.expert_id, experts.c.collection_id)
    made = made.join_from(tasks, experts, experts.c.id == tasks.c.expert_id).order_by(tasks.c.version.desc())
    for task in connection.execute(made).all():
        if not task.options.get("replace"):
            continue
        own = connection.execute(sa.select(examples).filter_by(expert_id=task.expert_id).order_by("position")).all()
        now = {row.output: row.class_id for row in own if row.until is None}
        then = [row for row in own if row.since == task.version and row.output in now]
        classes = {row.class_id: now[row.output] for row in then}
        ended = sa.select(examples).filter_by(collection_id=task.collection_id, until=task.version)
        for row in connection.execute(ended).mappings().all():
            same = sa.select(examples).filter_by(expert_id=row["expert_id"], output=row["output"])
            came_back = connection.scalar(same.where(examples.c.since > task.version).exists().select())
            purged = connection.scalar(sa.select(experts.c.purged).filter_by(id=row["expert_id"]))
            if row["class_id"] in classes and not (came_back or purged):
                kept = {name: value for name, value in row.items() if name not in ("position", "until")}
                changes = {"since": task.version, "class_id": classes[row["class_id"]], "displaced_by": task.id}
                connection.execute(examples.insert().values(kept | changes))
        version = versions.update().filter_by(collection_id=task.collection_id, number=task.version)
        connection.execute(version.values(task_id=task.id, effect={"replaced": sorted(set(classes.values()))}))
