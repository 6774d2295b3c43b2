"""Alembic migrations of the registry. `pedcc.registry.migrate` runs them."""
