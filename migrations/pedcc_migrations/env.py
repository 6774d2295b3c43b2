"""Alembic's entry point. It works inside the caller's transaction, which holds the schema lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
