"""The store: every change since the trainings, in order, on SQLite or PostgreSQL."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from sqlalchemy import Connection, inspect, select
from sqlalchemy.exc import SQLAlchemyError

from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store import tables
from ucc_service.store.databases import database_of
from ucc_service.store.reader import Reader
from ucc_service.store.records import Record, Release
from ucc_service.store.tables import FORMAT
from ucc_service.store.writer import Writer


class StoreUnavailableError(UserError):
    pass


class Store:
    """Safe to share between threads. Opening it creates or upgrades its tables."""

    def __init__(self, home: Home) -> None:
        self._database = database_of(home)
        self._home = home
        with home.lock("open"):
            self._migrate_if_due()
        with home.lock("announce"), (home.root / ".announced").open("a+b") as file:
            file.write(bytes(max(0, 8 - file.tell())))
            file.flush()
            self._announced = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
            with self.reading() as reader:  # after a restore, the head is further back
                self._announced[0] = min(self._announced[0], reader.head)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.engine.dispose()

    def announced(self) -> int:
        """The last position acknowledged on this host. It is in shared memory, so is free."""
        return self._announced[0]

    def announce(self, position: int) -> None:
        with self._home.lock("announce"):
            self._announced[0] = max(self._announced[0], position)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self._snapshot() as connection:
            yield Reader(connection)

    @contextmanager
    def writing(self, scrub: bool = False, announce: bool = True) -> Iterator[Writer]:
        """One transaction, which is durable when the block ends."""
        with self._transaction(scrub) as connection:
            writer = Writer(connection, self._database)
            yield writer
        if announce:
            self.announce(writer.head)

    def append(self, records: Iterable[Record]) -> None:
        with self.writing() as writer:
            writer.append(records)

    def release(self) -> Release | None:
        with self.reading() as reader:
            return reader.release()

    def _migrate_if_due(self) -> None:
        found = 0
        with self._snapshot() as connection:
            if inspect(connection).has_table(tables.head.name):
                found = connection.execute(select(tables.head.c.format)).scalar_one()
        if found > FORMAT:
            raise UserError(
                f"The store has format {found}, and this release reads up to {FORMAT}. Upgrade UCC."
            )
        if found < FORMAT:
            from ucc_service.store.migrations import migrate  # Alembic is slow to load

            # One transaction, so an upgrade that is killed leaves the old format whole.
            with self._transaction(scrub=True) as connection:
                migrate(connection)

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with _unavailable_on_failure(), self._database.engine.connect() as connection:
            connection.exec_driver_sql(self._database.begin_read)
            yield connection

    @contextmanager
    def _transaction(self, scrub: bool) -> Iterator[Connection]:
        database = self._database
        with (
            _unavailable_on_failure(),
            database.writer_lock(),
            database.engine.connect() as connection,
        ):
            connection.exec_driver_sql(database.begin_write)
            yield connection
            connection.commit()
            if scrub:
                database.scrub(connection)


@contextmanager
def _unavailable_on_failure() -> Iterator[None]:
    try:
        yield
    except (SQLAlchemyError, OSError) as error:
        cause = getattr(error, "orig", error)  # the driver's own words, without the statement
        raise StoreUnavailableError(f"The store is locked, full or unreachable: {cause}") from error
