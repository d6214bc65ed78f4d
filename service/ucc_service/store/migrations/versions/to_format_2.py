"""A typed table for each kind of change, and every occurrence of an event."""

from collections.abc import Iterator, Sequence
from typing import Any

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from ucc_service.store import format_1
from ucc_service.store.tables import Json, Position, Vector, key, number_key, position, required

revision, down_revision = "2", "1"

_OLD_ROWS = text(
    f"SELECT {', '.join(format_1.COLUMNS)} FROM ucc_log "
    "WHERE position > :after ORDER BY position LIMIT 10000"
)


def upgrade() -> None:
    created = {table.name: table for table in _create_tables()}
    for name, rows in format_1.upgraded(_old_rows()):
        op.get_bind().execute(created[name].insert(), rows)
    _create_result_tables()
    op.drop_table("ucc_log")
    op.execute("UPDATE ucc_head SET format = 2")


def _old_rows() -> Iterator[Sequence[Any]]:
    after = 0
    while rows := op.get_bind().execute(_OLD_ROWS, {"after": after}).all():
        yield rows
        after = rows[-1].position


def _create_tables() -> Iterator[Table]:
    yield op.create_table(
        "ucc_events",
        Column("position", Position, primary_key=True, autoincrement=False),
        *(required(name, Text) for name in ("user_id", "item_id", "type")),
        required("time", Double),
        required("order_id", Text),
        required("quantity", Double),
        Column("value", Double),
        Column("list_id", Text),
        Column("identity", BigInteger),
        UniqueConstraint("user_id", "identity", name="ucc_events_once"),
    )
    record_tables: dict[str, list[Column[Any]]] = {
        "ucc_item_fields": [
            key("item_id"),
            key("name"),
            required("value", Json),
            required("time", Double),
        ],
        "ucc_placements": [
            *(key("item_id"), key("model")),
            *(required("as_of", BigInteger), required("evidence", Text)),
            *(required("vector", Vector), required("young", Boolean)),
            *(required("reach", BigInteger), required("cutoffs", Vector)),
            required("generated", Json),
        ],
        "ucc_erasures": [key("digest"), required("time", Double), required("is_merge", Boolean)],
        "ucc_settings": [key("name"), required("value", Json)],
        "ucc_release": [
            *(required("model", Text), required("data", Text)),
            *(required("earlier", Json), required("held", Boolean)),
            *(required("catalogue", Text), required("replaced", Json)),
        ],
        "ucc_refusals": [key("model"), required("reason", Text), required("time", Double)],
    }
    for name, columns in record_tables.items():
        yield op.create_table(name, *columns, position())


def _create_result_tables() -> None:
    label = "scenario", "variant", "experiment"
    op.create_table("ucc_list_secret", required("secret", Text))
    op.create_table(
        "ucc_shown",
        number_key("day"),
        *map(key, label),
        *(number_key("place"), key("source")),
        *(required("lists", BigInteger), required("shown", BigInteger)),
    )
    op.create_table(
        "ucc_new_items_shown", number_key("day"), key("item_id"), required("shown", BigInteger)
    )
    op.create_table("ucc_activity", number_key("hour"), key("name"), required("count", BigInteger))
    op.create_table(
        "ucc_credits",
        *(key("user_id"), key("item_id"), number_key("position")),
        *(required("time", Double), required("list_key", Text)),
        Column("day", BigInteger, nullable=False, index=True),
        *(required(name, Text) for name in label),
        *(required("place", Integer), required("source", Text)),
        *(required("clicks", Integer), required("purchases", Integer), required("value", Double)),
    )
    op.create_table(
        "ucc_participants", key("user_id"), key("experiment"), required("variant", Text)
    )
