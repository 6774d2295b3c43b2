"""Give classes a group, and collections a review queue. It is off for those that exist."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("classes", sa.Column("group", sa.Text))
    op.add_column("collections", sa.Column("review", sa.Text, nullable=False, server_default="off"))
    op.create_table(
        "reviews",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("collection_id", sa.Text, sa.ForeignKey("collections.id"), nullable=False, index=True),
        sa.Column("copy_of", sa.Text, nullable=False, index=True),
        sa.Column("answer", sa.JSON, nullable=False),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("encoding", sa.Text, nullable=False),
        sa.Column("sketch", sa.LargeBinary, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
