"""Changing the store, inside a transaction that excludes other writers."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Dialect, Table, delete, func, select, update

from ucc_model.data.ids import erasure_digest
from ucc_model.limits import RETRY_SECONDS
from ucc_service.store import tables
from ucc_service.store.databases import Database
from ucc_service.store.reader import Reader
from ucc_service.store.records import Erasure, NewEvent, Placement, Record
from ucc_service.store.repeats import first_user_identity, identities
from ucc_service.store.tables import RECORD_TABLES, Json, events

# Before SQLite 3.32 a statement takes 999 values.
IDS_PER_STATEMENT = 400
ROWS_PER_STATEMENT = 96, 8, 1

T = TypeVar("T")

_MOVE_HEAD = update(tables.head)


class Identified(NamedTuple):
    event: NewEvent
    identity: int


class Writer(Reader):
    def __init__(self, connection: Connection, database: Database) -> None:
        super().__init__(connection)
        self._database = database

    def append(self, records: Iterable[Record]) -> None:
        """Store records in this order. Each replaces the one with its key."""
        by_table: defaultdict[Table, list[tuple[int, Record]]] = defaultdict(list)
        for record in records:
            self.head += 1
            by_table[RECORD_TABLES[type(record)]].append((self.head, record))
        for table, numbered in by_table.items():
            if not table.primary_key:
                self.connection.execute(delete(table))
            for some in in_groups(numbered):
                self.insert_rows(table, _latest_rows(table, some))
        self.move_head(self.head)

    def add_events(self, request: Sequence[NewEvent]) -> int:
        """Store one request's events, but not a second time if the request is a retry.

        Returns how many were accepted. One dated before its user's erasure is not.
        """
        now = time.time()
        erased_at = self.erasure_times({each.user_id for each in request if each.time is not None})
        accepted = [
            Identified(event, identity)
            for event, identity in zip(request, identities(request), strict=True)
            if event.time is None or event.time > erased_at.get(event.user_id, -float("inf"))
        ]
        before = self.head
        stored = self._insert_events(accepted, now)
        if stored < len(accepted) and any(event.time is None for event in request):
            self._insert_events(self._happening_again(accepted, before, now), now)
        return len(accepted)

    def add_first_users(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Store an event for each (user id, item id), unless it was stored this way before."""
        identified = [Identified(NewEvent(*pair), first_user_identity(pair[1])) for pair in pairs]
        self._insert_events(identified, time.time())

    def erase(self, user_id: str, not_before: float = 0.0, is_merge: bool = False) -> int:
        """Returns how many events were removed.

        The erasure is dated after all that is known to have come before it, whatever the clock
        says. `not_before` is the latest such time in the bundle.
        """
        own, digest = events.c.user_id == user_id, erasure_digest(user_id)
        known_times = [
            not_before,
            self.connection.scalar(select(func.max(events.c.time)).where(own)),
            self.connection.scalar(
                select(events.c.time).order_by(events.c.position.desc()).limit(1)
            ),
            self.erasure_times({user_id}).get(user_id),
        ]
        removed = self.connection.execute(delete(events).where(own))
        for table in tables.USERS_RESULTS:
            self.connection.execute(delete(table).where(table.c.user_id == user_id))
        self.append([Erasure(digest, max([time.time(), *filter(None, known_times)]), is_merge)])
        return removed.rowcount

    def drop_placements_except(self, model: str) -> None:
        placements = RECORD_TABLES[Placement]
        self.connection.execute(delete(placements).where(placements.c.model != model))

    def move_head(self, position: int) -> None:
        self.head = position
        self.connection.execute(_MOVE_HEAD, {"position": position})

    def insert_rows(self, table: Table, rows: Sequence[Sequence[Any]]) -> int:
        """Takes rows with all of a table's columns. Returns how many were stored.

        This goes straight to the driver with many rows to a statement. Row by row, SQLAlchemy's
        handling of values would cost more than the database's work.
        """
        dialect, width = self.connection.dialect, len(table.columns)
        as_json = [at for at, column in enumerate(table.columns) if isinstance(column.type, Json)]
        stored = first = 0
        for count in ROWS_PER_STATEMENT:
            while first + count <= len(rows):
                statement = _insert_sql(self._database.insert, dialect, table, count)
                values = list(chain.from_iterable(rows[first : first + count]))
                for place in as_json:
                    values[place::width] = map(Json.encode, values[place::width])
                stored += self.connection.exec_driver_sql(statement, tuple(values)).rowcount
                first += count
        return stored

    def _insert_events(self, new: Sequence[Identified], now: float) -> int:
        """Returns how many were stored, which leaves out those whose identity is there."""
        rows = [
            (position, *event[:3], _stored_time(event.time, now), *event[4:], identity)
            for position, (event, identity) in enumerate(new, self.head + 1)
        ]
        stored = self.insert_rows(events, rows)
        if stored:
            self.move_head(self.head + len(rows))
        return stored

    def _happening_again(
        self, request: list[Identified], before: int, now: float
    ) -> list[Identified]:
        """Of a request that was stored up to `before`, the undated events that are no retry.

        They are a retry for a minute, and only while their user has done nothing since. So adding
        to a cart, removing and adding again is three events. Frees the identities that it returns.
        """
        earlier = self._stored_copies(request, before)
        end_of_request = max((position for position, _ in earlier.values()), default=before)
        active = self._active_users({user_id for user_id, _ in earlier}, end_of_request)
        again, retired = [], []
        for each in request:
            user_id = each.event.user_id
            if each.event.time is None and (copy := earlier.get((user_id, each.identity))):
                position, stored_at = copy
                if user_id in active or abs(now - stored_at) > RETRY_SECONDS:
                    again.append(each)
                    retired.append(position)
        for some in in_groups(retired):
            retire = update(events).where(events.c.position.in_(some)).values(identity=None)
            self.connection.execute(retire)
        return again

    def _stored_copies(
        self, request: list[Identified], before: int
    ) -> dict[tuple[str, int], tuple[int, float]]:
        """By user id and identity: the position and the time."""
        columns = select(events.c.user_id, events.c.identity, events.c.position, events.c.time)
        found = {}
        for some in in_groups(request):
            query = columns.where(
                events.c.user_id.in_({each.event.user_id for each in some}),
                events.c.identity.in_({each.identity for each in some}),
                events.c.position <= before,
            )
            for user_id, identity, position, stored_at in self.connection.execute(query):
                found[user_id, identity] = position, stored_at
        return found

    def _active_users(self, user_ids: set[str], after: int) -> set[str]:
        """Those who have an event past a position."""
        later = (
            select(events.c.user_id)
            .group_by(events.c.user_id)
            .having(func.max(events.c.position) > after)
        )
        return {
            user_id
            for some in in_groups(list(user_ids))
            for user_id in self.connection.scalars(later.where(events.c.user_id.in_(some)))
        }

    def erasure_times(self, user_ids: set[str]) -> dict[str, float]:
        ids = {erasure_digest(user_id): user_id for user_id in user_ids}
        digest = RECORD_TABLES[Erasure].c.digest
        return {
            ids[erasure.digest]: erasure.time
            for some in in_groups(list(ids))
            for erasure in self.records(Erasure, digest.in_(some))
        }

    def _end_snapshot(self) -> None:
        """A write stays one transaction."""


def _stored_time(given: float | None, now: float) -> float:
    """A time in the future would outlive an erasure."""
    return now if given is None or given > now else max(given, 0.0)


def _latest_rows(table: Table, numbered: list[tuple[int, Record]]) -> list[list[Any]]:
    """One row for each key, as PostgreSQL refuses a key twice in one statement."""
    names = table.columns.keys()
    values_of, at_position = attrgetter(*names), names.index("position")
    key_length = len(table.primary_key)  # a key's columns come first
    latest = {}
    for position, record in numbered:
        row = list(values_of(record))
        row[at_position] = position
        if isinstance(record, Placement) and record.as_of is None:
            row[names.index("as_of")] = position
        latest[tuple(row[:key_length])] = row
    return list(latest.values())


@lru_cache(128)
def _insert_sql(insert: Callable[[Table], Any], dialect: Dialect, table: Table, rows: int) -> str:
    """An event that is there stays. A record replaces the one with its key, unless it is stale."""
    statement = insert(table).values([(0,) * len(table.columns)] * rows)
    if table is events:
        statement = statement.on_conflict_do_nothing()
    elif table.primary_key:
        new = statement.excluded
        statement = statement.on_conflict_do_update(
            index_elements=table.primary_key,
            set_={
                column.name: table.c[column.name] + column if table in tables.COUNTERS else column
                for column in new
                if not column.primary_key
            },
            where=new.as_of >= table.c.as_of if "as_of" in table.c else None,
        )
    return str(statement.compile(dialect=dialect))


def in_groups(values: list[T]) -> Iterator[list[T]]:
    for first in range(0, len(values), IDS_PER_STATEMENT):
        yield values[first : first + IDS_PER_STATEMENT]
