"""Keep the patches of an inspection collection's images beside their features."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("features", sa.Column("patches", sa.LargeBinary))
