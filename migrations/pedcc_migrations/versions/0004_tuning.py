"""Record tunings and their encoders. The collections that exist are tuned only when asked."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("collections", "tasks"):
        op.add_column(table, sa.Column("tuning", sa.Text, nullable=False, server_default="manual"))
    op.add_column("tasks", sa.Column("tune", sa.JSON))
    op.add_column("tasks", sa.Column("announced", sa.JSON(none_as_null=True)))
    op.add_column("tasks", sa.Column("loading_until", sa.Double))
    op.create_table(
        "encoders",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("collection_id", sa.Text, sa.ForeignKey("collections.id"), nullable=False, index=True),
        sa.Column("task_id", sa.Text, nullable=False),
        sa.Column("artifact", sa.Text, nullable=False, unique=True),
        sa.Column("encoding", sa.Text, nullable=False),
        sa.Column("origin", sa.JSON, nullable=False),
        sa.Column("trained_on", sa.JSON, nullable=False),
        sa.Column("published", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("tainted", sa.Boolean, nullable=False, server_default=sa.false()),
    )
