"""Give every taught image a record, and every version its encoder and its networks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


class _Displaced(NamedTuple):
    expert_id: str
    output: int
    images: int
    class_id: str
    displaced_by: str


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
    """As displaced examples, so that undoing a `replace` brings them back."""
    tasks, experts, outputs, versions = (schema.tables[name] for name in ("tasks", "experts", "outputs", "versions"))
    made = sa.select(tasks.c.id, tasks.c.options, tasks.c.version, experts.c.collection_id, experts.c.purged)
    made = made.add_columns(tasks.c.expert_id).join_from(tasks, experts, experts.c.id == tasks.c.expert_id)
    taught = {task.expert_id: task for task in connection.execute(made)}
    replaces: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for task in taught.values():
        if task.options.get("replace"):
            replaces[task.collection_id][task.version] = task.id
    for collection_id, own in replaces.items():
        rows = connection.execute(sa.select(outputs).filter_by(collection_id=collection_id)).all()
        history = sa.select(versions.c.number, versions.c.change).filter_by(collection_id=collection_id)
        states = _replay(connection.execute(history.order_by("number")).all(), rows, own, taught)
        for example, since, until in _spans(states):
            if not (sender := taught[example.expert_id]).purged:
                span = {"collection_id": collection_id, "since": since, "until": until, "task_id": sender.id}
                connection.execute(schema.tables["examples"].insert().values(example._asdict() | span))
        for number, task_id in own.items():
            effect = {"replaced": sorted({row.class_id for row in rows if row.since == number})}
            version = versions.update().filter_by(collection_id=collection_id, number=number)
            connection.execute(version.values(task_id=task_id, effect=effect))


def _replay(
    history: Sequence[Any], rows: Sequence[Any], replaces: dict[int, str], taught: dict[str, Any]
) -> list[frozenset[_Displaced]]:
    """What is displaced at each version. Release 0.1 told the kinds of change apart only by their first words."""
    ended, begun = defaultdict[int, list[Any]](list), dict[tuple[int, str, int], str]()
    for row in rows:
        ended[row.until].append(row)
        begun[row.since, row.expert_id, row.output] = row.class_id
    states, now = list[frozenset[_Displaced]](), frozenset[_Displaced]()
    for number, change in history:
        verb, last = change.split()[0], change.split()[-1].removesuffix(".")
        gone = ended[number]
        if task_id := replaces.get(number):
            now |= {_Displaced(row.expert_id, row.output, row.images, row.class_id, task_id) for row in gone}
        elif verb == "Restored":
            now = states[int(last)]
        elif verb == "Merged":
            source, target = gone[0].class_id, begun[number, gone[0].expert_id, gone[0].output]
            now = frozenset(e._replace(class_id=target) if e.class_id == source else e for e in now)
        elif verb == "Deleted":
            now = frozenset(example for example in now if example.class_id != gone[0].class_id)
        elif verb in ("Removed", "Purged"):
            # What it had replaced stayed away. That now waits for whichever task replaced this expert in turn.
            heirs = {example.class_id: example.displaced_by for example in now if example.expert_id == last}
            orphans = {example for example in now if example.displaced_by == taught[last].id}
            now = frozenset(example for example in now - orphans if example.expert_id != last)
            now |= {e._replace(displaced_by=heirs[e.class_id]) for e in orphans if e.class_id in heirs}
        states.append(now)
    return states


def _spans(states: list[frozenset[_Displaced]]) -> Iterator[tuple[_Displaced, int, int | None]]:
    since: dict[_Displaced, int] = {}
    for number, state in enumerate(states):
        yield from [(example, since.pop(example), number) for example in sorted(since.keys() - state)]
        since |= dict.fromkeys(sorted(state - since.keys()), number)
    yield from ((example, number, None) for example, number in since.items())
