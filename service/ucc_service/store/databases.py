"""What differs between the two databases that can hold the store."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, QueuePool, Table, create_engine, inspect
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

from ucc_model.errors import UserError
from ucc_service.environment import Environment
from ucc_service.home import Home
from ucc_service.store import tables

WAIT_SECONDS = 3
"""For a lock in the database, or a connection. A shop's own request gives up soon after."""
QUEUE_SECONDS = 10
"""For a turn behind UCC's other writers. The largest request holds the lock for about 3."""
WORKER_PATIENCE, COMMAND_PATIENCE = 10.0, 600.0
"""For a reply from PostgreSQL. A worker's statements are short, and a restore's are not."""
FROZEN_WRITER_SECONDS = 10
"""After this long a silence in the middle of a write, PostgreSQL frees the writer lock."""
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

    def scrub(self, connection: Connection) -> bool:
        """Leave no copy of deleted rows, as far as the database allows. False: try again."""

    def is_gone(self) -> bool:
        """Whether open connections would write to a store that no later one can find."""

    def is_damage(self, error: BaseException) -> bool:
        """Whether the driver's error means broken or missing data, which will not pass."""

    def discard_if_damaged(self) -> None:
        """Check the whole store, and delete it if it is broken. No process may have it open."""


class SQLite:
    begin_read, begin_write = "BEGIN", "BEGIN IMMEDIATE"

    def __init__(self, home: Home) -> None:
        self._home = home
        self._inode: int | None = None
        self.engine = _engine("sqlite://", "qmark", self._connect)

    def insert(self, table: Table) -> Any:
        return sqlite.insert(table)

    def writer_lock(self) -> AbstractContextManager[None]:
        # Before SQLite 3.51.3, a write that races another connection's checkpoint can be lost.
        # Checkpoints run inside commits, so this lock keeps the two apart.
        return self._home.lock("log", wait=QUEUE_SECONDS)

    def scrub(self, connection: Connection) -> bool:
        connection.exec_driver_sql("PRAGMA busy_timeout=20")  # other writers are waiting
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={WAIT_SECONDS * 1000}")

    def is_gone(self) -> bool:
        if self._inode is None:
            return False
        try:
            file = self._home.store_file.stat()
        except FileNotFoundError:
            return True
        return file.st_ino != self._inode or not file.st_size

    def is_damage(self, error: BaseException) -> bool:
        name = getattr(error, "sqlite_errorname", "")
        return name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such table" in str(error)

    def discard_if_damaged(self) -> None:
        try:
            with self.engine.connect() as connection:
                is_whole = connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok"
        except DBAPIError as error:
            if not self.is_damage(error.orig or error):
                raise
            is_whole = False
        finally:
            self.engine.dispose()
        if not is_whole:
            for ending in ("-wal", "-shm", ""):
                Path(f"{self._home.store_file}{ending}").unlink(missing_ok=True)

    def _connect(self) -> sqlite3.Connection:
        with suppress(FileExistsError):  # never open it: closing would drop SQLite's locks
            self._home.store_file.touch(0o600, exist_ok=False)
        connection = sqlite3.connect(
            self._home.store_file, WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            for pragma in PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        self._inode = self._inode or self._home.store_file.stat().st_ino
        return connection


class PostgreSQL:
    begin_read = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    begin_write = f"""SELECT pg_advisory_xact_lock(hashtext('ucc log')),
        set_config('idle_in_transaction_session_timeout', '{FROZEN_WRITER_SECONDS}s', true),
        set_config('tcp_user_timeout', '{FROZEN_WRITER_SECONDS}s', true)"""

    def __init__(self, url: str, patience: float) -> None:
        try:
            from ucc_service.store.postgres_connection import ImpatientConnection
        except ImportError:
            raise UserError("UCC_DATABASE_URL needs the extra: pip install '.[postgres]'") from None
        self._url, self._patience, self._driver = url, patience, ImpatientConnection
        self._writing = threading.Lock()
        self.engine = _engine("postgresql+psycopg://", "format", self._connect)

    def insert(self, table: Table) -> Any:
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    @contextmanager
    def writer_lock(self) -> Iterator[None]:
        """This process's writers queue here, so that they do not take every connection."""
        if not self._writing.acquire(timeout=QUEUE_SECONDS):
            raise TimeoutError("another write is taking long")
        try:
            yield
        finally:
            self._writing.release()

    def scrub(self, connection: Connection) -> bool:
        return True  # autovacuum does it

    def is_gone(self) -> bool:
        return False

    def is_damage(self, error: BaseException) -> bool:
        missing_table, corrupt_data, corrupt_index = "42P01", "XX001", "XX002"
        return getattr(error, "sqlstate", None) in (missing_table, corrupt_data, corrupt_index)

    def discard_if_damaged(self) -> None:
        """Here only missing tables can be mended. For the rest, restore into a new database."""
        with self.engine.begin() as connection:
            if not all(map(inspect(connection).has_table, tables.metadata.tables)):
                names = ", ".join([*tables.metadata.tables, tables.MIGRATIONS, "ucc_log"])
                connection.exec_driver_sql(f"DROP TABLE IF EXISTS {names}")
        self.engine.dispose()

    def _connect(self) -> Any:
        connection = self._driver.connect(
            self._url,
            client_encoding="utf8",  # or a database in SQL_ASCII returns bytes
            connect_timeout=WAIT_SECONDS,
            tcp_user_timeout=10_000,
        )
        connection.patience = self._patience
        connection.execute(f"SET lock_timeout = '{WAIT_SECONDS}s'")
        connection.commit()
        return connection


def database_of(home: Home, patience: float) -> Database:
    url = Environment().database_url
    return PostgreSQL(url, patience) if url else SQLite(home)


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
