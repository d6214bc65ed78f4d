"""The ordered log of changes. It keeps only the latest record of each key, so it stays compact."""

import mmap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, Self

from ucc_model.data.ids import erasure_digest
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store import records
from ucc_service.store.databases import Cursor, database_of
from ucc_service.store.records import ERASURE, EVENT, PLACEMENT, RELEASE, SETTING, Record, Release

FORMAT = 1
COLUMNS = "kind, subject, item, detail, time, value, position"
SCHEMA = [
    "CREATE TABLE IF NOT EXISTS ucc_head (format INTEGER NOT NULL, position BIGINT NOT NULL)",
    f"INSERT INTO ucc_head SELECT {FORMAT}, 0 WHERE NOT EXISTS (SELECT 1 FROM ucc_head)",
    """CREATE TABLE IF NOT EXISTS ucc_log (
        position {position_type} PRIMARY KEY, kind TEXT NOT NULL, subject TEXT NOT NULL,
        item TEXT NOT NULL, detail TEXT NOT NULL, time DOUBLE PRECISION NOT NULL,
        value TEXT NOT NULL, UNIQUE (kind, subject, item, detail))""",
]
# Events and placements can arrive out of order, and then the later time stands.
UPSERT = f"""INSERT INTO ucc_log ({COLUMNS}) VALUES {{rows}}
    ON CONFLICT (kind, subject, item, detail) DO UPDATE
    SET time = excluded.time, value = excluded.value, position = excluded.position
    WHERE excluded.time >= ucc_log.time OR excluded.kind NOT IN ('{EVENT}', '{PLACEMENT}')"""
ROWS_PER_STATEMENT = 250
STANDING_KINDS = ", ".join(f"'{kind}'" for kind in records.KINDS if kind != EVENT)


class LogUnavailableError(UserError):
    pass


class Reader:
    def __init__(self, cursor: Cursor, mark: str) -> None:
        self._cursor, self._mark = cursor, mark

    def after(self, position: int) -> list[Record]:
        return self._select("position > ? ORDER BY position", position)

    def beyond_bundle(self, position: int) -> list[Record]:
        """Everything but the events up to `position`, which a bundle already holds."""
        return self._select(
            f"position <= ? AND kind IN ({STANDING_KINDS}) UNION ALL "
            f"SELECT {COLUMNS} FROM ucc_log WHERE position > ? ORDER BY position",
            position,
            position,
        )

    def of_kind(self, kind: str) -> list[Record]:
        return self._select("kind = ?", kind)

    def release(self) -> Release | None:
        found = self._select("kind = ? AND detail = ?", SETTING, RELEASE)
        return Release(**found[0].content) if found else None

    def head(self) -> int:
        return int(self._run("SELECT position FROM ucc_head").fetchone()[0])

    def _select(self, where: str, *values: object) -> list[Record]:
        rows = self._run(f"SELECT {COLUMNS} FROM ucc_log WHERE {where}", *values).fetchall()
        return list(map(Record._make, rows))

    def _run(self, sql: str, *values: object) -> Any:
        return self._cursor.execute(sql.replace("?", self._mark), values)


class Writer(Reader):
    last_position = 0

    def append(self, changes: Sequence[Record]) -> int:
        """Returns how many were taken: an event from before its user's erasure is not."""
        erased_at = self._erasures({change.subject for change in changes if change.kind == EVENT})
        kept = [c for c in changes if c.kind != EVENT or c.time > erased_at.get(c.subject, -1)]
        # PostgreSQL refuses a key twice in one statement.
        latest: dict[tuple[str, ...], Record] = {}
        for change in kept:
            if change.kind != EVENT or change.time >= latest.get(change[:4], change).time:
                latest[change[:4]] = change
        head = self.head()
        numbered = [(*change[:-1], at) for at, change in enumerate(latest.values(), head + 1)]
        self._insert(numbered, head + len(numbered))
        return len(kept)

    def erase(self, user_id: str) -> int:
        """Returns how many events were removed."""
        sql = "DELETE FROM ucc_log WHERE kind = ? AND subject = ?"
        removed = int(self._run(sql, EVENT, user_id).rowcount)
        self.append([records.erasure(user_id)])
        return removed

    def drop_placements_except(self, version: str) -> None:
        self._run("DELETE FROM ucc_log WHERE kind = ? AND detail <> ?", PLACEMENT, version)

    def replace_all(self, changes: Iterable[Record], head: int) -> None:
        """For a restore. Positions are kept, because bundles refer to them."""
        self._run("DELETE FROM ucc_log")
        self._insert(list(changes), head)

    def _insert(self, rows: Sequence[Sequence[Any]], head: int) -> None:
        # Many rows to a statement: each statement must win the interpreter back from other threads.
        for first in range(0, len(rows), ROWS_PER_STATEMENT):
            some = rows[first : first + ROWS_PER_STATEMENT]
            marks = ", ".join(["(?, ?, ?, ?, ?, ?, ?)"] * len(some))
            self._run(UPSERT.format(rows=marks), *chain.from_iterable(some))
        self._run("UPDATE ucc_head SET position = ?", head)
        self.last_position = head

    def _erasures(self, user_ids: set[str]) -> dict[str, float]:
        ids = {erasure_digest(user_id): user_id for user_id in user_ids}
        digests, found = list(ids), []
        for first in range(0, len(digests), ROWS_PER_STATEMENT):
            some = digests[first : first + ROWS_PER_STATEMENT]
            found += self._select(
                f"kind = ? AND subject IN ({', '.join('?' * len(some))})", ERASURE, *some
            )
        return {ids[record.subject]: record.time for record in found}


class Log:
    """Safe to share between threads. Each use takes a connection from a pool."""

    def __init__(self, home: Home) -> None:
        self._database = database_of(home)
        self._home = home
        self._idle: list[Any] = []
        with home.lock("open"):
            self._prepare()
        with home.lock("announce"), (home.root / ".announced").open("a+b") as file:
            file.write(bytes(max(0, 8 - file.tell())))
            file.flush()
            self._announced = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
            with self.reading() as reader:  # after a restore, the log is shorter
                self._announced[0] = min(self._announced[0], reader.head())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def announced(self) -> int:
        """The last position acknowledged on this host. It is in shared memory, so is free."""
        return self._announced[0]

    def announce(self, position: int) -> None:
        with self._home.lock("announce"):
            self._announced[0] = max(self._announced[0], position)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self._cursor() as cursor:
            yield Reader(cursor, self._database.mark)

    @contextmanager
    def writing(self, scrub: bool = False, announce: bool = True) -> Iterator[Writer]:
        """One transaction, which is durable when the block ends."""
        with self._transaction(scrub) as cursor:
            writer = Writer(cursor, self._database.mark)
            yield writer
        if announce:
            self.announce(writer.last_position)

    def append(self, changes: Sequence[Record]) -> int:
        with self.writing() as writer:
            return writer.append(changes)

    def release(self) -> Release | None:
        with self.reading() as reader:
            return reader.release()

    def _prepare(self) -> None:
        try:
            with self._cursor() as cursor:
                (found,) = cursor.execute("SELECT format FROM ucc_head").fetchone()
        except LogUnavailableError:
            found = FORMAT
            with self._transaction(scrub=False) as cursor:
                for statement in SCHEMA:
                    cursor.execute(statement.format(position_type=self._database.position_type))
        if found > FORMAT:
            raise UserError(
                f"The log has format {found}, and this release reads up to {FORMAT}. Upgrade UCC."
            )

    @contextmanager
    def _transaction(self, scrub: bool) -> Iterator[Cursor]:
        with self._cursor() as cursor, self._database.writer_lock():
            for statement in self._database.begin_write:
                cursor.execute(statement)
            yield cursor
            cursor.execute("COMMIT")
            if scrub:
                self._database.scrub(cursor)

    @contextmanager
    def _cursor(self) -> Iterator[Cursor]:
        connection = None
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._database.connect()
            cursor = connection.cursor()
            yield cursor
            cursor.close()
        except BaseException as error:
            if connection:
                self._discard(connection)
            if isinstance(error, self._database.errors):
                raise LogUnavailableError(
                    f"The store is locked, full or unreachable: {error}"
                ) from error
            raise
        self._idle.append(connection)

    def _discard(self, connection: Any) -> None:
        """Closing rolls back. If the server has gone, the idle connections are dead as well."""
        if getattr(connection, "broken", False):
            self.close()
        connection.close()
