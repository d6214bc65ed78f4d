"""What differs between the two databases that can hold the log."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

from ucc_model.errors import UserError
from ucc_service.home import Home

WAIT_SECONDS = 3
PRAGMAS = [
    *("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON"),
    # Each event dirties a page of the index, so by default every batch would spill and checkpoint.
    *("cache_size=-8000", "wal_autocheckpoint=16000", f"journal_size_limit={2**26}"),
]


class Cursor(Protocol):
    def execute(self, sql: str, values: Sequence[Any] = ..., /) -> Any: ...
    def close(self) -> None: ...


class Database(Protocol):
    errors: tuple[type[Exception], ...]
    mark: str
    """The placeholder for a value."""
    begin_write: list[str]
    """Starts a transaction that excludes other writers, so positions commit in order."""
    position_type: str

    def connect(self) -> Any: ...

    def writer_lock(self) -> AbstractContextManager[None]: ...

    def scrub(self, cursor: Cursor) -> None:
        """Leave no copy of deleted rows behind, as far as the database allows."""


class SQLite:
    errors: tuple[type[Exception], ...] = (sqlite3.Error, OSError)
    mark = "?"
    position_type = "INTEGER"

    def __init__(self, home: Home) -> None:
        self._home = home
        self.begin_write = ["BEGIN IMMEDIATE"]

    def connect(self) -> sqlite3.Connection:
        path = self._home.root / "log.sqlite"
        connection = sqlite3.connect(
            path, WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        for pragma in PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def writer_lock(self) -> AbstractContextManager[None]:
        # Before SQLite 3.51.3, a write that races another connection's checkpoint can be lost.
        # Checkpoints run inside commits, so this lock keeps the two apart.
        return self._home.lock("log", wait=WAIT_SECONDS)

    def scrub(self, cursor: Cursor) -> None:
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class PostgreSQL:
    mark = "%s"
    position_type = "BIGINT"

    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise UserError("UCC_DATABASE_URL needs the extra: pip install '.[postgres]'") from None
        self._url, self._connect = url, psycopg.connect
        self.errors: tuple[type[Exception], ...] = (psycopg.Error, OSError)
        self.begin_write = [
            "BEGIN",
            f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'",
            "SELECT pg_advisory_xact_lock(hashtext('ucc log'))",
        ]

    def connect(self) -> Any:
        return self._connect(
            self._url, autocommit=True, connect_timeout=WAIT_SECONDS, tcp_user_timeout=10_000
        )

    def writer_lock(self) -> AbstractContextManager[None]:
        return nullcontext()

    def scrub(self, cursor: Cursor) -> None:
        """Autovacuum does it."""


def database_of(home: Home) -> Database:
    url = os.environ.get("UCC_DATABASE_URL")
    return PostgreSQL(url) if url else SQLite(home)
