"""The store's tables, as the migrations leave them.

To add a kind of change: give it a class in `records.py`, a table here whose columns are the
class's fields, and that table in a migration. Workers then follow it, and backups hold it.
"""

from typing import Any

import numpy as np
import orjson
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

from ucc_service.store.records import (
    Erasure,
    ItemField,
    Placement,
    Record,
    Refusal,
    Release,
    Setting,
)

FORMAT = 2
"""Also the name of the latest migration."""
MIGRATIONS = "ucc_migrations"
"""Alembic's own table."""

# SQLite keeps rows in the order of a primary key only if its type is spelled INTEGER.
Position = BigInteger().with_variant(Integer(), "sqlite")


class Json(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    @staticmethod
    def encode(value: Any) -> str:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return self.encode(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return orjson.loads(value)


class Vector(Json):
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        numbers = orjson.loads(value)
        return numbers and np.array(numbers, np.float32)


def key(name: str) -> Column[str]:
    return Column(name, Text, primary_key=True)


def required(name: str, type_: Any) -> Column[Any]:
    return Column(name, type_, nullable=False)


def position() -> Column[int]:
    return Column("position", BigInteger, nullable=False, index=True)


metadata = MetaData()

head = Table("ucc_head", metadata, required("format", Integer), required("position", BigInteger))
"""One row, with the last position that was given out."""

events = Table(
    "ucc_events",
    metadata,
    Column("position", Position, primary_key=True, autoincrement=False),
    required("user_id", Text),
    required("item_id", Text),
    required("type", Text),
    required("time", Double),
    required("order_id", Text),
    required("quantity", Double),
    Column("value", Double),
    Column("list_id", Text),
    Column("identity", BigInteger),  # see `repeats.py`
    UniqueConstraint("user_id", "identity", name="ucc_events_once"),
)

RECORD_TABLES: dict[type[Record], Table] = {
    ItemField: Table(
        "ucc_item_fields",
        metadata,
        key("item_id"),
        key("name"),
        required("value", Json),
        required("time", Double),
        position(),
    ),
    Placement: Table(
        "ucc_placements",
        metadata,
        key("item_id"),
        key("model"),
        required("as_of", BigInteger),
        required("evidence", Text),
        required("vector", Vector),
        required("young", Boolean),
        required("reach", BigInteger),
        required("cutoffs", Vector),
        required("generated", Json),
        position(),
    ),
    Erasure: Table(
        "ucc_erasures",
        metadata,
        key("digest"),
        required("time", Double),
        required("is_merge", Boolean),
        position(),
    ),
    Setting: Table("ucc_settings", metadata, key("name"), required("value", Json), position()),
    # With no key, it holds one row.
    Release: Table(
        "ucc_release",
        metadata,
        required("model", Text),
        required("data", Text),
        required("earlier", Json),
        required("held", Boolean),
        required("catalogue", Text),
        required("replaced", Json),
        position(),
    ),
    Refusal: Table(
        "ucc_refusals",
        metadata,
        key("model"),
        required("reason", Text),
        required("time", Double),
        position(),
    ),
}

# What the lists earn: see `results/`. Workers do not follow these tables. Days and hours count
# from 1970 in UTC.


def number_key(name: str) -> Column[int]:
    return Column(name, BigInteger, primary_key=True, autoincrement=False)


list_secret = Table("ucc_list_secret", metadata, required("secret", Text))
"""One row, with the key that signs lists' ids."""

shown = Table(
    "ucc_shown",
    metadata,
    number_key("day"),
    *map(key, ("scenario", "variant", "experiment")),
    number_key("place"),
    key("source"),
    required("lists", BigInteger),
    required("shown", BigInteger),
)
new_items_shown = Table(
    "ucc_new_items_shown",
    metadata,
    number_key("day"),
    key("item_id"),
    required("shown", BigInteger),
)
activity = Table(
    "ucc_activity", metadata, number_key("hour"), key("name"), required("count", BigInteger)
)
COUNTERS = shown, new_items_shown, activity
"""A row that is written to these is added to the one with its key."""

credits = Table(
    "ucc_credits",
    metadata,
    *(key("user_id"), key("item_id"), number_key("position")),  # the event's
    required("time", Double),
    required("list_key", Text),
    Column("day", BigInteger, nullable=False, index=True),
    *(required(name, Text) for name in ("scenario", "variant", "experiment")),
    required("place", Integer),
    required("source", Text),
    required("clicks", Integer),
    required("purchases", Integer),
    required("value", Double),
)
participants = Table(
    "ucc_participants", metadata, key("user_id"), key("experiment"), required("variant", Text)
)
USERS_RESULTS = credits, participants
"""An erasure deletes the user's rows from these."""
