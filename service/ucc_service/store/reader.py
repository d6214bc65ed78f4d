"""Reading the store."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, func, select

from ucc_model.arrays import Rows
from ucc_model.data.events import Event, Events
from ucc_model.data.ids import Vocabulary
from ucc_service.store import tables
from ucc_service.store.records import Change, EventBatch, Record, Release, Setting
from ucc_service.store.tables import RECORD_TABLES, events

CHUNK = 50_000
"""Events in memory at a time. As Python objects they take about 25 MB."""

R = TypeVar("R", bound=Record)

_HEAD = select(tables.head.c.position)
_LAST_POSITIONS = select(
    *(select(func.max(table.c.position)).scalar_subquery() for table in RECORD_TABLES.values())
)
_EVENTS = select(events.c.position, *(events.c[name] for name in Event._fields))


class Reader:
    """Sees the store as it was at `head`.

    A long run of events is read in several transactions, because an open one keeps erased rows
    on disk. So read all else first. Events that are erased meanwhile may be left out.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.head: int = connection.execute(_HEAD).scalar_one()
        """The position of the last change."""

    def records(self, kind: type[R], *conditions: ColumnElement[bool]) -> list[R]:
        """All records of a kind that meet the conditions on its table, oldest first."""
        table = RECORD_TABLES[kind]
        found = self.connection.execute(select(table).where(*conditions).order_by("position"))
        names = table.columns.keys()
        return [kind(**dict(zip(names, row, strict=True))) for row in found]

    def release(self) -> Release | None:
        return next(iter(self.records(Release)), None)

    def setting(self, name: str) -> Any:
        """Its value, or None if it was never set."""
        found = self.records(Setting, RECORD_TABLES[Setting].c.name == name)
        return found[0].value if found else None

    def has_events(self, after: int) -> bool:
        later = select(events.c.position).where(events.c.position > after).limit(1)
        return self.connection.execute(later).first() is not None

    def events(self, after: int = 0, chunk: int = CHUNK) -> Iterator[Events]:
        """The events past a position, in the order of their positions, `chunk` at a time."""
        return (_batch(rows).events for rows in self.event_rows(_EVENTS, after, chunk))

    def changes(
        self, after: int, events_after: int | None = None, chunk: int = CHUNK
    ) -> Iterator[Change]:
        """The changes past a position, in order, with each run of events as one `EventBatch`.

        Args:
            events_after: Where events start instead, since a bundle holds the earlier ones.
            chunk: A longer run of events comes as several batches.
        """
        if after >= self.head:
            return
        records = deque(self._records_after(after))
        for rows in self.event_rows(_EVENTS, max(after, events_after or 0), chunk):
            start = 0
            while records and records[0].position < rows[-1][0]:
                end = bisect_left(rows, records[0].position, start, key=itemgetter(0))
                if end > start:
                    yield _batch(rows[start:end])
                yield records.popleft()
                start = end
            yield _batch(rows[start:])
        yield from records

    def event_rows(
        self, query: Select[Any], after: int, chunk: int
    ) -> Iterator[Sequence[Row[Any]]]:
        """Pages through a query of the events table, whose first column is the position."""
        in_range = events.c.position > bindparam("after"), events.c.position <= self.head
        page = query.where(*in_range).order_by(events.c.position).limit(chunk)
        while after < self.head:
            rows = self.connection.execute(page, {"after": after}).all()
            if len(rows) == chunk:
                self._end_snapshot()
            if rows:
                yield rows
            after = rows[-1][0] if len(rows) == chunk else self.head

    def _records_after(self, position: int) -> list[Record]:
        last_positions = self.connection.execute(_LAST_POSITIONS).one()
        found: list[Record] = []
        for (kind, table), last in zip(RECORD_TABLES.items(), last_positions, strict=True):
            if last is not None and last > position:
                found += self.records(kind, table.c.position > position)
        return sorted(found, key=attrgetter("position"))

    def _end_snapshot(self) -> None:
        self.connection.rollback()


def _batch(rows: Sequence[Any]) -> EventBatch:
    """From rows of a position and the fields of an `Event`."""
    positions, user_ids, item_ids, types, times, order_ids, quantities = zip(*rows, strict=True)
    users, items, kinds, orders = map(_encoded, (user_ids, item_ids, types, order_ids))
    found = Events(
        *(users.ids, items.ids, kinds.ids, orders.ids),
        *(users.rows, items.rows, kinds.rows, orders.rows),
        np.array(times, np.float64),
        np.array(quantities, np.float32),
    )
    return EventBatch(found, np.array(positions))


class _Encoded(NamedTuple):
    ids: list[str]
    rows: Rows


def _encoded(ids: Sequence[str]) -> _Encoded:
    """The distinct ids, and each entry's row among them. No Python code runs for an entry."""
    distinct = Vocabulary(dict.fromkeys(ids))
    return _Encoded(distinct.ids, np.fromiter(map(distinct.rows.__getitem__, ids), np.int32))
