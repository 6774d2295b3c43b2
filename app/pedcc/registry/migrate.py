"""Bring the schema up to date. Every process does this as it starts; only the first finds work."""

from importlib.resources import files

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from pedcc.errors import Misconfigured
from pedcc.registry.database import Database
from pedcc.registry.tables import installation


def migrate(database: Database) -> str:
    """Return the installation's id."""
    config = Config()
    config.set_main_option("script_location", str(files("pedcc_migrations")).replace("%", "%%"))
    with database.write() as connection:
        database.lock_schema(connection)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise Misconfigured(f"The database was written by a newer pedcc, or by another program: {error}") from error
        return str(connection.execute(sa.select(installation.c.id)).scalar_one())
