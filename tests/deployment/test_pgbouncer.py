from contextlib import closing

import psycopg
import pytest

from pedcc.errors import NotFound, Unavailable
from pedcc.registry.database import TIMEOUTS, Database
from pedcc.registry.migrate import migrate
from tests.support.pictures import photo, photos, zipped
from tests.support.processes import Service
from tests.support.registry import together
from tests.support.servers import PgBouncer


@pytest.fixture
def pooled(postgres, tmp_path):
    with PgBouncer(postgres, tmp_path) as pooler:
        yield pooler.before(postgres.new_database())


@pytest.fixture(params=["direct", "pooled"])
def url(request, postgres):
    return request.getfixturevalue("pooled") if request.param == "pooled" else postgres.new_database()


def timeouts(execute):
    return [execute(f"SHOW {name}").fetchone()[0] for name in TIMEOUTS]


def test_a_service_migrates_learns_and_predicts_behind_it(pooled, tmp_path):
    with Service(tmp_path / "service", database_url=pooled) as service, service.client() as client:
        client.learn(zipped(photos("disc", "grid")))
        assert {client.predict(photo("grid", 50)).label for _ in range(20)} == {"grid"}
    assert "Traceback" not in service.log
    assert "The database failed" not in service.log


def test_processes_that_start_together_migrate_once(pooled):
    def start():
        with closing(Database(pooled)) as database:
            return migrate(database)

    assert together(*[start] * 5) == [start()] * 5


def test_nothing_is_left_in_a_session_that_others_share(pooled):
    with closing(Database(pooled)) as database:
        for _ in range(12):  # psycopg prepares a statement that it has seen five times
            with database.read() as connection:
                assert connection.exec_driver_sql("SELECT 7").scalar() == 7
        with pytest.raises(NotFound), database.read():
            raise NotFound
        with psycopg.connect(pooled, autocommit=True, prepare_threshold=None) as other:
            assert timeouts(other.execute) == ["0", "0"]
            assert other.execute("SELECT name FROM pg_prepared_statements").fetchall() == []
            assert other.execute("SELECT pid FROM pg_stat_activity WHERE state ~ 'in transaction'").fetchall() == []


@pytest.mark.parametrize("kind", ["read", "write", "frozen"])
def test_every_statement_has_the_timeouts(url, kind):
    with closing(Database(url)) as database:
        for _ in range(2):
            with getattr(database, kind)() as connection:
                assert timeouts(connection.exec_driver_sql) == ["1min", "30s"]


def test_a_paused_process_loses_its_locks(url, monkeypatch):
    with closing(Database(url)) as other:
        monkeypatch.setitem(TIMEOUTS, "idle_in_transaction_session_timeout", "300ms")

        def pause_while_another_migrates():
            with closing(Database(url)) as paused, paused.write() as connection:
                paused.lock_schema(connection)
                migrate(other)

        with pytest.raises(Unavailable):
            pause_while_another_migrates()
        with other.read() as connection:
            assert connection.exec_driver_sql("SELECT count(*) FROM installation").scalar() == 1


def test_a_timeout_in_the_url_wins(postgres):
    url = f"{postgres.new_database()}?options=-c%20statement_timeout%3D5s"
    with closing(Database(url)) as database, database.read() as connection:
        assert timeouts(connection.exec_driver_sql) == ["5s", "30s"]
