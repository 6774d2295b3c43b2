"""Connections, transactions and the clock: the only place that tells the two databases apart."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.pool import ConnectionPoolEntry

from pedcc.errors import Misconfigured, Unavailable

if TYPE_CHECKING:
    import psycopg

log = logging.getLogger(__name__)


# They free the locks of a process that was paused inside a transaction.
TIMEOUTS = {"statement_timeout": "60s", "idle_in_transaction_session_timeout": "30s"}
_POOLED = "pooled"
_SCHEMA_LOCK = 0x7065646363


class Database:
    def __init__(self, url: str) -> None:
        try:
            parsed = sa.make_url(url)
        except sa.exc.ArgumentError, ValueError:
            raise Misconfigured(
                "PEDCC_DATABASE_URL is not a URL such as postgresql://USER:PASSWORD@HOST/NAME."
            ) from None
        self.now: sa.ColumnElement[float]
        self._is_sqlite = parsed.get_backend_name() == "sqlite"
        # `write` opens transactions itself, so a read is one statement with no round trips around it.
        options: dict[str, Any] = {"isolation_level": "AUTOCOMMIT", "hide_parameters": True, "max_overflow": 25}
        if self._is_sqlite:
            # The default journal stays: WAL can corrupt before SQLite 3.51.3.
            self._engine = sa.create_engine(parsed, connect_args={"timeout": 30}, **options)
            sa.event.listen(self._engine, "connect", _set_up_sqlite)
            self.now = sa.literal_column("((julianday('now') - 2440587.5) * 86400)", sa.Double)
        elif parsed.get_backend_name() in ("postgresql", "postgres"):
            defaults = {"connect_timeout": "3", "tcp_user_timeout": "10000"}
            parsed = parsed.set(drivername="postgresql+psycopg", query=defaults | dict(parsed.query))
            self._engine = sa.create_engine(parsed, pool_pre_ping=True, pool_timeout=5, **options)
            own = str(parsed.query.get("options", ""))
            self._timeouts = [f"{name} = '{value}'" for name, value in TIMEOUTS.items() if name not in own]
            sa.event.listen(self._engine, "connect", self._set_up_session)
            self.now = sa.literal_column("extract(epoch from clock_timestamp())::float8", sa.Double)
        else:
            raise Misconfigured("PEDCC_DATABASE_URL must start with postgresql:// or sqlite://.")

    def _set_up_session(self, connection: psycopg.Connection[Any], entry: ConnectionPoolEntry) -> None:
        """A pooler such as PgBouncer may give each transaction another session, which other programs use too.

        So behind one, nothing may outlast a transaction. It shows itself by announcing a process id of its own.
        """
        connection.autocommit = True
        entry.info[_POOLED] = connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,)
        if entry.info[_POOLED]:
            connection.prepare_threshold = None
        else:
            for timeout in self._timeouts:
                connection.execute(f"SET {timeout}")

    def _begin(self, connection: sa.Connection, begin: str) -> None:
        timeouts = self._timeouts if connection.info.get(_POOLED) else []
        connection.exec_driver_sql("; SET LOCAL ".join([begin, *timeouts]))

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            if pooled := connection.info.get(_POOLED):
                self._begin(connection, "BEGIN")  # for the timeouts; after an error, the pool rolls back
            yield connection
            if pooled:
                connection.exec_driver_sql("COMMIT")

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            passing = isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError | sa.exc.TimeoutError)
            if not (passing or getattr(error, "connection_invalidated", False)):
                raise
            log.warning("The database failed: %s", str(getattr(error, "orig", error)).strip())
            raise Unavailable("The database is unavailable or full; the service's log has the cause.") from error

    def write(self) -> AbstractContextManager[sa.Connection]:
        # On SQLite, a transaction that starts as a read fails at once if it later has to wait to write.
        return self._transaction("BEGIN IMMEDIATE" if self._is_sqlite else "BEGIN")

    def frozen(self) -> AbstractContextManager[sa.Connection]:
        """Reads that all see one moment."""
        return self._transaction("BEGIN" if self._is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._connect() as connection:
            self._begin(connection, begin)
            try:
                yield connection
                connection.exec_driver_sql("COMMIT")
            except BaseException:
                connection.invalidate()  # closing rolls back, whatever state the failure left
                raise

    def lock_schema(self, connection: sa.Connection) -> None:
        """Keep other migrations out until this transaction ends. On SQLite any write does."""
        if not self._is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))

    def insert_if_absent(self, table: sa.Table) -> sa.Insert:
        return (sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)).on_conflict_do_nothing()

    def close(self) -> None:
        self._engine.dispose()


def in_chunks[Item](items: Iterable[Item], size: int = 2000) -> Iterator[list[Item]]:
    """A statement takes only so many parameters."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # or what is purged would stay in free pages
