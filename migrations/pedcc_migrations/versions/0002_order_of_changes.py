"""Record when each task was accepted and by which key, and what each version did."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("base_version", sa.Integer, nullable=False, server_default="0"))
    op.add_column("tasks", sa.Column("key_id", sa.Text))
    op.add_column("tasks", sa.Column("key_name", sa.Text))
    op.add_column("versions", sa.Column("task_id", sa.Text))
    op.add_column("versions", sa.Column("effect", sa.JSON))
    op.add_column("collections", sa.Column("finds_pixel_range", sa.Boolean, nullable=False, server_default=sa.true()))
    op.execute("UPDATE tasks SET base_version = coalesce((SELECT version FROM collections WHERE name = collection), 0)")
    # Their experts may have learned deep images by the format's range, which another range would contradict.
    op.execute("UPDATE collections SET finds_pixel_range = false WHERE id IN (SELECT collection_id FROM experts)")
