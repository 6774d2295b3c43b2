import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pedcc.errors import Misconfigured
from pedcc.registry.database import Database
from pedcc.registry.migrate import migrate
from pedcc.registry.tables import metadata
from tests.support.registry import together


def test_the_migrations_build_the_tables_that_the_code_uses(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_starting_together_migrates_once(url):
    (installation,) = set(together(*[lambda: migrate(Database(url))] * 6))
    assert isinstance(installation, str)


def test_a_database_of_a_newer_release_is_left_alone(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Misconfigured, match="newer"):
        migrate(database)
