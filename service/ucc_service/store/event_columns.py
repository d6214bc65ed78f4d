"""Reads stored events a column at a time.

The database packs each column into one JSON array. That is several times as fast as fetching
rows, which makes a tuple and takes the interpreter's lock for each.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import count

import numpy as np
import orjson
from sqlalchemy import BigInteger, Connection, Executable, Text, bindparam, cast, func, select

from ucc_model.arrays import Floats, Rows
from ucc_model.data.events import Events
from ucc_service.store.records import EventBatch
from ucc_service.store.tables import events

TICKS_PER_SECOND = 2**30
"""SQLite's JSON keeps 15 digits. As a whole number of these, any time from March 1970 is exact."""
JSON_ARRAY = {"sqlite": func.json_group_array, "postgresql": func.json_agg}


@dataclass(frozen=True)
class EventColumns:
    """Some events, in the order of their positions."""

    positions: Rows
    times: Floats
    quantities: Floats
    texts: list[list[str]]
    """The user ids, item ids, types and order ids."""

    def batch(self, start: int = 0, end: int | None = None) -> EventBatch:
        part = slice(start, end)
        ids, rows = zip(*(_encoded(column[part]) for column in self.texts), strict=True)
        found = Events(*ids, *rows, self.times[part], self.quantities[part])  # type: ignore[call-arg]
        return EventBatch(found, self.positions[part])


def read_columns(connection: Connection, after: int, until: int, most: int) -> EventColumns:
    """The first events past one position and up to another."""
    bounds = {"after": after, "until": until, "most": most}
    packed = connection.execute(_query(connection.dialect.name), bounds).one()
    positions, ticks, quantities, *texts = (orjson.loads(each or "[]") for each in packed)
    return EventColumns(
        np.array(positions, np.int64),
        np.array(ticks, np.int64) / TICKS_PER_SECOND,
        np.array(quantities, np.float32),
        texts,
    )


@cache
def _query(dialect: str) -> Executable:
    """Both databases aggregate a sorted subquery with a limit in its order."""
    page = (
        select(
            events.c.position,
            cast(events.c.time * TICKS_PER_SECOND, BigInteger).label("ticks"),
            *(events.c[name] for name in ("quantity", "user_id", "item_id", "type", "order_id")),
        )
        .where(events.c.position > bindparam("after"), events.c.position <= bindparam("until"))
        .order_by(events.c.position)
        .limit(bindparam("most"))
        .subquery()
    )
    return select(*(cast(JSON_ARRAY[dialect](column), Text) for column in page.c))


def _encoded(ids: list[str]) -> tuple[list[str], Rows]:
    """The distinct ids, and each entry's row among them. No Python code runs for an entry."""
    rows = defaultdict[str, int](count().__next__)
    column = np.fromiter(map(rows.__getitem__, ids), np.int32, len(ids))
    return list(rows), column
