"""Every occurrence of what users did, as columns. Generated edges never enter it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.data.effects import UNTYPED, type_key, type_name
from ucc_model.data.ids import Vocabulary, erasure_digest

GUEST = ""
"""The user id of events that have no user. They show what sells and what goes together."""
NO_ORDER = ""
EARLIEST_TIME = 1e7
"""Earlier than April 1970 is a counter or a clock that was never set, and dates nothing."""


class Event(NamedTuple):
    user_id: str
    item_id: str
    type: str = UNTYPED
    time: float = 0.0
    """Unix seconds, or 0 if unknown."""
    order_id: str = NO_ORDER
    quantity: float = 0.0
    """Never negative, and 0 if unknown."""


@dataclass(frozen=True)
class Events:
    """One entry per occurrence. Where times are equal or unknown, the earlier entry came first.

    `user`, `item`, `type` and `order` are int32 rows of the four lists. `time` (float64) and
    `quantity` (float32) are as in `Event`.
    """

    user_ids: list[str]
    item_ids: list[str]
    types: list[str]
    order_ids: list[str]
    user: Rows
    item: Rows
    type: Rows
    order: Rows
    time: Floats
    quantity: Floats

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Events":
        columns = list(zip(*events, strict=True)) or [()] * len(Event._fields)
        user_ids, item_ids, type_names, times, order_ids, quantities = columns
        users, items, types, orders = Vocabulary(), Vocabulary(), Vocabulary(), Vocabulary()
        return cls(
            users.ids,
            items.ids,
            types.ids,
            orders.ids,
            users.add_all(user_ids),
            items.add_all(item_ids),
            types.add_all(type_names),
            orders.add_all(order_ids),
            np.array(times, np.float64),
            np.array(quantities, np.float32),
        )

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, entry: int) -> Event:
        return Event(
            self.user_ids[self.user[entry]],
            self.item_ids[self.item[entry]],
            self.types[self.type[entry]],
            float(self.time[entry]),
            self.order_ids[self.order[entry]],
            float(self.quantity[entry]),
        )

    def take(self, entries: Mask | Rows | slice) -> "Events":
        """Those entries, with the same lists of ids."""
        columns = ("user", "item", "type", "order", "time", "quantity")
        return replace(self, **{name: getattr(self, name)[entries] for name in columns})

    @property
    def by_guest(self) -> Mask:
        guest = self.user_ids.index(GUEST) if GUEST in self.user_ids else -1
        found: Mask = self.user == guest
        return found

    @cached_property
    def has_times(self) -> bool:
        """Whether most events are dated, and not all at one moment."""
        dated = self.time[self.time > EARLIEST_TIME]
        return 2 * len(dated) > len(self) and bool(dated.min() < dated.max())

    def pair_keys(self) -> Rows:
        """One number for each entry, equal where user and item are."""
        return self.user.astype(np.int64) * len(self.item_ids) + self.item

    def count_pairs(self) -> int:
        """Distinct pairs of a known user and an item."""
        keys = np.sort(self.pair_keys()[~self.by_guest])
        return int(np.count_nonzero(np.diff(keys, prepend=-1)))

    def without(self, erased_until: Mapping[str, float], now: float) -> "Events":
        """Drop erased users' entries, except those dated between their erasure and now."""
        if not erased_until:
            return self
        until = np.array([erased_until.get(erasure_digest(id_), -1) for id_ in self.user_ids])
        cutoff = until[self.user]
        return self.take((cutoff < 0) | ((self.time > cutoff) & (self.time <= now)))


def concatenate(parts: Sequence[Events]) -> Events:
    """All parts' events in the order given, with sorted lists that hold only the ids in use."""
    user_ids, user = _join([(part.user_ids, part.user) for part in parts])
    item_ids, item = _join([(part.item_ids, part.item) for part in parts])
    order_ids, order = _join([(part.order_ids, part.order) for part in parts])
    types, type_ = _join(_in_one_spelling(parts))
    time = np.concatenate([part.time for part in parts])
    quantity = np.concatenate([part.quantity for part in parts])
    return Events(user_ids, item_ids, types, order_ids, user, item, type_, order, time, quantity)


def merge(parts: Sequence[Events]) -> Events:
    """As `concatenate`, but in time order and for parts that may overlap.

    Two exports do, or an export and the live events. An event that stands in several parts is
    kept as often as the part that has it most often.
    """
    joined, sizes = concatenate(parts), [len(part) for part in parts if len(part)]
    if len(sizes) > 1:
        joined = joined.take(~_repeats_another_part(joined, sizes))
    return joined.take(np.argsort(joined.time, kind="stable"))


def _in_one_spelling(parts: Sequence[Events]) -> list[tuple[list[str], Rows]]:
    names = sorted({type_name(type_) for part in parts for type_ in part.types}, key=len)
    spelling = {type_key(name): name for name in names}  # the longest, which shows the words
    return [([spelling[type_key(type_)] for type_ in part.types], part.type) for part in parts]


def _join(parts: list[tuple[list[str], Rows]]) -> tuple[list[str], Rows]:
    """One sorted list of the ids in use, and all parts' columns as rows of it."""
    used = {ids[row] for ids, rows in parts for row in np.flatnonzero(np.bincount(rows)).tolist()}
    joined = Vocabulary(sorted(used))
    columns = [
        np.array([joined.rows.get(id_, -1) for id_ in ids], np.int32)[rows] for ids, rows in parts
    ]
    return joined.ids, np.concatenate(columns)


def _repeats_another_part(events: Events, sizes: list[int]) -> Mask:
    """True for a part's n-th copy of an event, if an earlier part has n copies too."""
    identity = events.pair_keys() * len(events.types) + events.type
    part = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    order = np.lexsort((events.time, identity))  # stable, so equal events stay in parts' order
    event_number = np.cumsum(_differs(identity[order]) | _differs(events.time[order]))
    starts_run = _differs(event_number) | _differs(part[order])
    places = np.arange(len(order))
    copy_number = places - np.maximum.accumulate(places * starts_run)
    _, firsts = np.unique(event_number * len(order) + copy_number, return_index=True)
    repeats = np.ones(len(order), bool)
    repeats[order[firsts]] = False
    return repeats


def _differs(values: NDArray[Any]) -> Mask:
    """Whether each value differs from the one before it."""
    return np.concatenate([[True], values[1:] != values[:-1]])
