"""Reading the store."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, func, select

from ucc_model.data.events import Events
from ucc_service.store import tables
from ucc_service.store.event_columns import EventColumns, read_columns
from ucc_service.store.records import Change, Record, Release, Setting
from ucc_service.store.tables import RECORD_TABLES, events

CHUNK = 200_000
"""Events in memory at a time. As Python objects they take about 50 MB."""

R = TypeVar("R", bound=Record)

_HEAD = select(tables.head.c.position)
_LAST_POSITIONS = select(
    *(select(func.max(table.c.position)).scalar_subquery() for table in RECORD_TABLES.values())
)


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
        return (columns.batch().events for columns in self._event_chunks(after, chunk))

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
        for columns in _read_ahead(self._event_chunks(max(after, events_after or 0), chunk)):
            start = 0
            while records and records[0].position < columns.positions[-1]:
                end = int(columns.positions.searchsorted(records[0].position))
                if end > start:
                    yield columns.batch(start, end)
                yield records.popleft()
                start = end
            yield columns.batch(start)
        yield from records

    def event_rows(self, chunk: int) -> Iterator[Sequence[Row[Any]]]:
        """All columns of all events, `chunk` rows at a time."""
        after, position = 0, events.c.position
        page = select(events).where(position <= self.head).order_by(position).limit(chunk)
        while rows := self.connection.execute(page.where(position > after)).all():
            self._end_snapshot()
            yield rows
            after = rows[-1].position

    def _event_chunks(self, after: int, chunk: int) -> Iterator[EventColumns]:
        while after < self.head:
            columns = read_columns(self.connection, after, self.head, chunk)
            is_full = len(columns.positions) == chunk
            if is_full:
                self._end_snapshot()
            if len(columns.positions):
                yield columns
            after = int(columns.positions[-1]) if is_full else self.head

    def _records_after(self, position: int) -> list[Record]:
        last_positions = self.connection.execute(_LAST_POSITIONS).one()
        found: list[Record] = []
        for (kind, table), last in zip(RECORD_TABLES.items(), last_positions, strict=True):
            if last is not None and last > position:
                found += self.records(kind, table.c.position > position)
        return sorted(found, key=attrgetter("position"))

    def _end_snapshot(self) -> None:
        self.connection.rollback()


def _read_ahead(chunks: Iterator[EventColumns]) -> Iterator[EventColumns]:
    """In a long run, the database packs the next events while the caller works on the last."""
    columns = next(chunks, None)
    while columns is not None:
        if len(columns.positions) < CHUNK:
            yield columns
            columns = next(chunks, None)
        else:
            with ThreadPoolExecutor(1) as pool:
                following = pool.submit(next, chunks, None)
                yield columns
                columns = following.result()
