"""All rows about one user: reading them, and handing them to another id."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Table, select

from ucc_model.data.events import Event
from ucc_service.store.reader import Reader
from ucc_service.store.records import NewEvent
from ucc_service.store.tables import credits, events, participants
from ucc_service.store.writer import Writer

Row = dict[str, Any]


def rows_of(reader: Reader, table: Table, user_id: str) -> list[Row]:
    query = select(table).where(table.c.user_id == user_id).order_by(*table.primary_key)
    return [dict(row) for row in reader.connection.execute(query).mappings()]


def not_stored(in_bundle: Sequence[Event], stored: Sequence[Row]) -> list[NewEvent]:
    """The bundle's events that came from a file. It holds the store's earlier ones too."""
    copies = Counter((row["item_id"], row["time"], row["order_id"]) for row in stored)
    found = []
    for event in in_bundle:
        copies[key := (event.item_id, event.time, event.order_id)] -= 1
        if copies[key] < 0:
            found.append(NewEvent(*event))
    return found


def merge_users(
    writer: Writer, visitor: str, into: str, in_bundle: Sequence[Event], not_before: float
) -> int:
    """Store the visitor's events again as those of `into`, and erase the visitor.

    So nothing links the two ids afterwards, and erasing `into` erases it all. Returns how many
    events moved. `in_bundle` has the visitor's events in the live bundle, and `not_before` is as
    in `Writer.erase`.
    """
    stored, credited, enrolled = (
        rows_of(writer, table, visitor) for table in (events, credits, participants)
    )
    imported = not_stored(in_bundle, stored)
    if not (stored or imported or enrolled):
        return 0
    writer.erase(visitor, not_before, is_merge=True)
    writer.add_events([event._replace(user_id=into) for event in imported])

    # New positions, because a bundle has read the old ones as the visitor's.
    moved_to = {row["position"]: at for at, row in enumerate(stored, writer.head + 1)}
    for table, rows in ((events, stored), (credits, credited)):
        moved = (row | {"user_id": into, "position": moved_to[row["position"]]} for row in rows)
        writer.insert_rows(table, [list(row.values()) for row in moved])
    writer.move_head(writer.head + len(stored))

    own = {row["experiment"] for row in rows_of(writer, participants, into)}
    joined = (row | {"user_id": into} for row in enrolled if row["experiment"] not in own)
    writer.insert_rows(participants, [list(row.values()) for row in joined])
    return len(stored) + len(imported)
