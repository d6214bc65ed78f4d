"""The store: every change since the trainings, in order, on SQLite or PostgreSQL."""

import mmap
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from math import inf
from typing import Self

from sqlalchemy import Connection, inspect, select
from sqlalchemy.exc import SQLAlchemyError

from ucc_model.bundle.files import list_bundles
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store import tables
from ucc_service.store.databases import COMMAND_PATIENCE, WAIT_SECONDS, Database, database_of
from ucc_service.store.reader import Reader
from ucc_service.store.records import Record, Release
from ucc_service.store.tables import FORMAT
from ucc_service.store.writer import Writer

LOST = (
    "The store has lost changes that were acknowledged: it was emptied, deleted or replaced. Stop "
    "the service. Then run `ucc restore BACKUP --replace`, or `ucc promote` to go on without them."
)
DAMAGED = (
    "The store is damaged: {cause}. Stop the service and run `ucc restore BACKUP --replace`. With "
    "no backup, move the store away and run `ucc promote` to go on without it."
)


class StoreUnavailableError(UserError):
    pass


class StoreLostError(StoreUnavailableError):
    """Waiting will not help. The text names the command that does."""


class StoreDamagedError(StoreLostError):
    pass


class Store:
    """Safe to share between threads. Opening it creates or upgrades its tables.

    A store that ends before a position which a bundle or this host has seen is refused: its new
    changes would take old positions, and workers would skip them.
    """

    def __init__(
        self, home: Home, accept_loss: bool = False, patience: float = COMMAND_PATIENCE
    ) -> None:
        """
        Args:
            accept_loss: Go on from the last known position, without the lost changes.
            patience: Seconds to wait for a database server's reply.
        """
        home.make_private()
        self._home, self._database = home, database_of(home, patience)
        with home.lock("announce"), (home.root / ".announced").open("a+b") as file:
            file.write(bytes(max(0, 8 - file.tell())))
            file.flush()
            self._announced = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
        self._read_by_bundles = max(
            (manifest.log_position for manifest in list_bundles(home.models)), default=0
        )
        try:
            with home.lock("open"):
                self._prepare(accept_loss)
        except BaseException:
            self.close()
            raise

    @classmethod
    def salvaged(cls, home: Home) -> Self:
        """For a restore, which replaces all rows: a store that is damaged starts afresh."""
        database = database_of(home, COMMAND_PATIENCE)
        with _explained(database):
            database.discard_if_damaged()
        return cls(home, accept_loss=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.engine.dispose()

    def announced(self) -> int:
        """The last position acknowledged on this host. It is in shared memory, so is free."""
        return self._announced[0]

    def announce(self, position: int, wait: float = inf) -> None:
        """Raises BlockingIOError if another announcement takes longer than `wait` seconds."""
        with self._home.lock("announce", wait):
            self._announced[0] = max(self._announced[0], position)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        known = self._last_known_position()
        with self._snapshot() as connection:
            reader = Reader(connection)
            if reader.head < known:
                raise StoreLostError(LOST)
            yield reader

    @contextmanager
    def writing(self, scrub: bool = False, announce: bool = True) -> Iterator[Writer]:
        """One transaction, which is durable when the block ends.

        Args:
            scrub: It deletes personal data. See `scrub`.
            announce: False if the caller will announce its position.
        """
        with self._transaction(scrub) as connection:
            writer = Writer(connection, self._database)
            if writer.head < self._last_known_position():
                raise StoreLostError(LOST)
            before = writer.head
            yield writer
        if announce and writer.head > before:
            self.announce(writer.head)

    def append(self, records: Iterable[Record]) -> None:
        with self.writing() as writer:
            writer.append(records)

    def release(self) -> Release | None:
        with self.reading() as reader:
            return reader.release()

    def holds_erased_rows(self) -> bool:
        """Whether a reader has kept `scrub` from finishing. A worker's upkeep then tries again."""
        return self._home.unscrubbed_mark.exists()

    def scrub(self, seconds: float = 0.0) -> None:
        """Overwrite the copies of deleted rows. Other writers get their turn between the tries."""
        deadline = time.monotonic() + seconds
        while self.holds_erased_rows():
            with (
                _explained(self._database),
                self._database.writer_lock(),
                self._connect() as connection,
            ):
                if self._database.scrub(connection):
                    self._home.unscrubbed_mark.unlink(missing_ok=True)
                    return
            if time.monotonic() >= deadline:
                return
            time.sleep(0.05)

    def _last_known_position(self) -> int:
        return max(self.announced(), self._read_by_bundles)

    def _prepare(self, accept_loss: bool) -> None:
        known, found, head = self._last_known_position(), 0, 0
        with self._snapshot() as connection:
            if inspect(connection).has_table(tables.head.name):
                found, head = connection.execute(select(tables.head)).one()
        if found > FORMAT:
            raise UserError(
                f"The store has format {found}, and this release reads up to {FORMAT}. Upgrade UCC."
            )
        if head < known and not accept_loss:
            raise StoreLostError(LOST)
        if found < FORMAT:
            from ucc_service.store.migrations import migrate  # Alembic is slow to load

            # One transaction, so an upgrade that is killed leaves the old format whole.
            with self._transaction(scrub=True) as connection:
                migrate(connection)
        if head < known:
            with self._transaction(scrub=False) as connection:
                Writer(connection, self._database).move_head(known)

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with _explained(self._database), self._connect() as connection:
            connection.exec_driver_sql(self._database.begin_read)
            yield connection

    @contextmanager
    def _transaction(self, scrub: bool) -> Iterator[Connection]:
        with (
            _explained(self._database),
            self._database.writer_lock(),
            self._connect() as connection,
        ):
            connection.exec_driver_sql(self._database.begin_write)
            yield connection
            if scrub:
                self._home.unscrubbed_mark.touch()
            connection.commit()
        if scrub:
            with suppress(StoreUnavailableError):  # the write stands, and the mark stays
                self.scrub(WAIT_SECONDS)

    def _connect(self) -> Connection:
        if self._database.is_gone():
            raise StoreLostError(LOST)
        return self._database.engine.connect()


@contextmanager
def _explained(database: Database) -> Iterator[None]:
    try:
        yield
    except (SQLAlchemyError, OSError) as error:
        cause = getattr(error, "orig", error)  # the driver's own words, without the statement
        if database.is_damage(cause):
            raise StoreDamagedError(DAMAGED.format(cause=str(cause).splitlines()[0])) from error
        raise StoreUnavailableError(f"The store is locked, full or unreachable: {cause}") from error
