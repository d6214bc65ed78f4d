"""How a file was read, in counts. It goes into the report, so it holds no user's id."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from ucc_model.arrays import Rows
from ucc_model.data.effects import UNTYPED, Effect, Effects
from ucc_model.data.events import Events
from ucc_model.data.standing import is_liked
from ucc_trainer.reading.columns import Columns
from ucc_trainer.reading.interactions import Interactions
from ucc_trainer.reading.lists import LISTS

MOST_NAMED = 20


@dataclass(frozen=True)
class Summary:
    format: str
    columns: dict[str, str]
    unused_columns: list[str]
    rows: int
    skipped: int
    """Guests' rows, returns and rows with no item. The counts down to `rows_by_type` omit them."""
    skipped_by_reason: dict[str, int]
    users: int
    items: int
    interactions: int
    """Distinct pairs."""
    repeat_share: float
    """The share of rows whose pair is on an earlier row too."""
    rows_by_type: dict[str, int]
    events: int
    """All the rows that have an item."""
    guest_events: int
    events_by_type: dict[str, int]
    effects: dict[str, str]
    liked: int
    """Distinct pairs of known users that are liked once undos and dislikes have been applied."""
    liked_users: int
    liked_items: int
    liked_from_rating: float | None
    first_time: str | None
    last_time: str | None
    titles: int

    def lines(self) -> dict[str, str]:
        rows = {
            "by guests": self.guest_events,
            "skipped for want of an item": self.rows - self.events,
        }
        types = [
            f"{count:,} {name} ({self.effects[name]})"
            for name, count in self.events_by_type.items()
        ]
        lines = {
            "Format": self.format,
            "Columns": describe_roles(self.columns),
            "Not used": some(self.unused_columns),
            "Rows": some([f"{self.rows:,}", *(f"{n:,} {what}" for what, n in rows.items() if n)]),
            "Users": f"{self.users:,}",
            "Items": f"{self.items:,}" + f", {self.titles:,} with a title" * bool(self.titles),
            "Interactions": f"{self.interactions:,} distinct pairs, {self.liked:,} of them liked",
            "Repeats": f"{self.repeat_share:.1%} of users' rows",
            "Types": "" if self.effects == {UNTYPED: "like"} else some(types),
            "Ratings": ""
            if self.liked_from_rating is None
            else f"below {self.liked_from_rating:g} is not a like",
            "Times": f"{self.first_time} to {self.last_time} UTC" if self.first_time else "none",
        }
        return {name: text for name, text in lines.items() if text}


def summarise(read: Interactions, columns: Columns, effects: Effects) -> Summary:
    events, by_guest = read.events, read.events.by_guest
    counted = events.take(~by_guest & ~read.is_return) if read.left_out else events
    pairs, users, items = _sizes(counted)
    type_effects = {name: effects.of(name) for name in events.types}
    if set(type_effects.values()) == {Effect.LIKE} and not read.is_return.any():
        liked = pairs, users, items
    else:
        of_users = events.take(~by_guest)
        liked = _sizes(of_users.take(is_liked(of_users, effects)))
    latest = counted.time.max()
    earliest = counted.time.min(where=counted.time > 0, initial=latest)
    return Summary(
        format=columns.table.format,
        columns={} if LISTS in columns.table.format else roles_of(columns),
        unused_columns=unused_of(columns),
        rows=len(columns),
        skipped=sum(read.left_out.values()),
        skipped_by_reason=read.left_out,
        users=users,
        items=items,
        interactions=pairs,
        repeat_share=1 - pairs / len(counted),
        rows_by_type=_count_types(counted),
        events=len(events),
        guest_events=int(np.count_nonzero(by_guest)),
        events_by_type=_count_types(events),
        effects={name: str(effect) for name, effect in type_effects.items()},
        liked=liked[0],
        liked_users=liked[1],
        liked_items=liked[2],
        liked_from_rating=read.liked_from_rating,
        first_time=written_time(earliest),
        last_time=written_time(latest),
        titles=len(read.catalogue.titles),
    )


def roles_of(columns: Columns) -> dict[str, str]:
    used = columns.used
    return {role: " + ".join(used[role]) for role in columns.layout.roles if role in used}


def unused_of(columns: Columns) -> list[str]:
    names = columns.table.names if columns.layout.query else columns.table.header
    return [name for name in names if not columns.is_used(name) and "(no name)" not in name]


def describe_roles(roles: Mapping[str, str]) -> str:
    return ", ".join(f"{role} = {name}" for role, name in roles.items())


def some(texts: list[str]) -> str:
    more = f" and {len(texts) - MOST_NAMED:,} more" if len(texts) > MOST_NAMED else ""
    return ", ".join(texts[:MOST_NAMED]) + more


def written_time(seconds: float) -> str | None:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M") if seconds else None


def _sizes(events: Events) -> tuple[int, int, int]:
    """Distinct pairs, users and items, of events that are not by guests."""
    keys = events.pair_keys()
    keys.sort()  # in place, and several times as fast as np.unique
    pairs = int(np.count_nonzero(keys[1:] != keys[:-1])) + bool(len(keys))
    return pairs, _distinct(events.user, events.user_ids), _distinct(events.item, events.item_ids)


def _distinct(rows: Rows, ids: list[str]) -> int:
    used = np.zeros(len(ids), bool)
    used[rows] = True
    return int(np.count_nonzero(used))


def _count_types(events: Events) -> dict[str, int]:
    """The commonest first."""
    counts = np.bincount(events.type) if len(events.types) > 1 else np.array([len(events)])
    order = np.argsort(-counts, kind="stable")
    return {events.types[row]: int(counts[row]) for row in order if counts[row]}
