"""Lists in pages, by position, so that a page costs the same wherever it lies."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from pedcc.schemas.common import Paging


def read_page(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], paging: Paging, *, newest_first: bool = False
) -> tuple[Sequence[sa.RowMapping], str | None]:
    """The page's rows and the next cursor. `query` must select a `position`."""
    position = query.selected_columns.position
    if paging.cursor:
        query = query.where(position < int(paging.cursor) if newest_first else position > int(paging.cursor))
    query = query.order_by(position.desc() if newest_first else position).limit(paging.limit + 1)
    rows = connection.execute(query).mappings().all()
    return rows[: paging.limit], str(rows[-2]["position"]) if len(rows) > paging.limit else None
