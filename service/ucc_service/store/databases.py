"""What differs between the two databases that can hold the store."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, QueuePool, Table, create_engine
from sqlalchemy.dialects import sqlite

from ucc_model.errors import UserError
from ucc_service.environment import Environment
from ucc_service.home import Home

WAIT_SECONDS = 3
"""For the writer lock or a connection. A shop's own request usually gives up soon after."""
CONNECTIONS = 4
"""For each process: one writer, the follower, a model that is loading, and the dashboard."""
PRAGMAS = [
    *("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"),
    # Each event dirties a page of the index, so by default every batch would spill and checkpoint.
    *("cache_size=-8000", "wal_autocheckpoint=16000", f"journal_size_limit={2**26}"),
]


class Database(Protocol):
    engine: Engine
    begin_read: str
    """Starts a transaction whose statements all see the same commits."""
    begin_write: str
    """Starts a transaction that excludes other writers, so positions commit in order."""

    def insert(self, table: Table) -> Any:
        """An INSERT that can take an ON CONFLICT clause."""

    def writer_lock(self) -> AbstractContextManager[None]: ...

    def scrub(self, connection: Connection) -> None:
        """Leave no copy of deleted rows behind, as far as the database allows."""


class SQLite:
    begin_read, begin_write = "BEGIN", "BEGIN IMMEDIATE"

    def __init__(self, home: Home) -> None:
        self._home = home
        self.engine = _engine("sqlite://", "qmark", self._connect)

    def insert(self, table: Table) -> Any:
        return sqlite.insert(table)

    def writer_lock(self) -> AbstractContextManager[None]:
        # Before SQLite 3.51.3, a write that races another connection's checkpoint can be lost.
        # Checkpoints run inside commits, so this lock keeps the two apart.
        return self._home.lock("log", wait=WAIT_SECONDS)

    def scrub(self, connection: Connection) -> None:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._home.store_file, WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        for pragma in PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection


class PostgreSQL:
    begin_read = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    begin_write = "SELECT pg_advisory_xact_lock(hashtext('ucc log'))"

    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise UserError("UCC_DATABASE_URL needs the extra: pip install '.[postgres]'") from None
        self._url, self._psycopg = url, psycopg
        self._writing = threading.Lock()
        self.engine = _engine("postgresql+psycopg://", "format", self._connect)

    def insert(self, table: Table) -> Any:
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    @contextmanager
    def writer_lock(self) -> Iterator[None]:
        """This process's writers queue here, so that they do not take every connection."""
        if not self._writing.acquire(timeout=WAIT_SECONDS):
            raise TimeoutError("another write is taking long")
        try:
            yield
        finally:
            self._writing.release()

    def scrub(self, connection: Connection) -> None:
        """Autovacuum does it."""

    def _connect(self) -> Any:
        connection = self._psycopg.connect(
            self._url,
            client_encoding="utf8",  # or a database in SQL_ASCII returns bytes
            connect_timeout=WAIT_SECONDS,
            tcp_user_timeout=10_000,
        )
        connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
        connection.commit()
        return connection


def database_of(home: Home) -> Database:
    url = Environment().database_url
    return PostgreSQL(url) if url else SQLite(home)


def _engine(dialect: str, paramstyle: str, connect: Any) -> Engine:
    return create_engine(
        dialect,
        creator=connect,
        paramstyle=paramstyle,
        poolclass=QueuePool,
        pool_size=CONNECTIONS,
        max_overflow=0,
        pool_timeout=WAIT_SECONDS,
        pool_use_lifo=True,  # SQLite drops a connection's cache whenever another one has written
        hide_parameters=True,  # they hold users' ids
    )
