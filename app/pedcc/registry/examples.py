"""The examples that count in a version, as the sums need them. A near copy always comes with its whole group."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from pedcc.registry.catalogue import Version
from pedcc.registry.database import Database, in_chunks
from pedcc.registry.tables import CORRECTION, COUNTING, examples


class Example(NamedTuple):
    image_id: str
    copy_group: str
    class_id: str
    expert_id: str
    output: int


_EXAMPLES = sa.select(*examples.c[Example._fields]).where(COUNTING)


class Examples:
    def __init__(self, database: Database) -> None:
        self._database = database

    def changed_groups(self, version: Version, other: int) -> list[str]:
        """The groups of near copies that may differ between this version and another, older or newer."""
        older, newer = sorted((version.number, other))
        query = sa.select(examples.c.copy_group).where(examples.c.collection_id == version.collection_id)
        spans = (query.where(end > older, end <= newer) for end in (examples.c.since, examples.c.until))
        with self._database.read() as connection:
            return sorted({group for span in spans for group in connection.scalars(span) if group})

    def in_groups(self, version: Version, groups: Iterable[str]) -> list[Example]:
        query = _EXAMPLES.where(_held(version))
        return self._read(query.where(examples.c.copy_group.in_(chunk)) for chunk in in_chunks(groups))

    def in_batches(self, version: Version, groups: int) -> Iterator[list[Example]]:
        """All of them, so many groups at a time. The first batch is a fair sample."""
        group, held, last = examples.c.copy_group, _held(version), ""
        while True:
            ahead = sa.select(group).distinct().where(held, COUNTING, group > last).order_by(group).limit(groups)
            end = sa.select(sa.func.max(ahead.subquery().c.copy_group)).correlate(None)
            with self._database.read() as connection:
                if (until := connection.scalar(end)) is None:
                    return
            yield self._read([_EXAMPLES.where(held, group > last, group <= until)])
            last = until

    def of_class(self, version: Version, class_id: str) -> list[Example]:
        return self._read(
            [_EXAMPLES.where(examples.c.class_id == class_id, examples.c.image_id.is_not(None), _spans(version))]
        )

    def count_taught(self, version: Version, image_ids: Iterable[str]) -> int:
        query = _EXAMPLES.where(_spans(version))
        return len(self._read(query.where(examples.c.image_id.in_(chunk)) for chunk in in_chunks(image_ids)))

    def corrections(self, version: Version, expert_ids: Collection[str]) -> list[Example]:
        # As a literal, or the partial index is not seen to apply.
        query = _EXAMPLES.where(examples.c.output == sa.literal_column(str(CORRECTION)))
        query = query.where(_spans(version))
        return self._read(query.where(examples.c.expert_id.in_(chunk)) for chunk in in_chunks(expert_ids))

    def _read(self, queries: Iterable[sa.Select[*tuple[object, ...]]]) -> list[Example]:
        with self._database.read() as connection:
            return sorted(Example._make(row) for query in queries for row in connection.execute(query))


def _held(version: Version) -> sa.ColumnElement[bool]:
    return (examples.c.collection_id == version.collection_id) & _spans(version)


def _spans(version: Version) -> sa.ColumnElement[bool]:
    """In expressions, which keeps the planner off the indexes on `since` and `until`."""
    number = version.number
    return (examples.c.since + 0 <= number) & (sa.func.coalesce(examples.c.until, number + 1) > number)
