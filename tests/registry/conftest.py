from contextlib import closing

import pytest

from pedcc.registry.database import Database
from pedcc.registry.migrate import migrate


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/registry.sqlite"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(url):
    with closing(Database(url)) as database:
        migrate(database)
        yield database
