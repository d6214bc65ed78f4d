"""What each user has done: a bundle's events, plus live ones, less erasures.

All events stand in one array, where each points to the previous one of its user and of its item.
"""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import NO_ROWS, Floats, Lists, Mask, Rows, with_room
from ucc_model.compiled import compiled, compiled_for_long_runs
from ucc_model.data.clock import Clock, Likes
from ucc_model.data.effects import Effect, Effects, step_of, type_key
from ucc_model.data.events import GUEST, NO_ORDER, Event, Events
from ucc_model.data.ids import Vocabulary, erasure_digest
from ucc_model.data.seen import SeenRules
from ucc_model.data.standing import settle_pair, standing_effects

LONG_HISTORY = 5000
"""A longer one is kept in order once it has been read, so that a bot's reads do not sort it."""
ENTRY = np.dtype(
    [
        ("time", "f8"),
        ("user", "i4"),
        ("item", "i4"),
        ("type", "i4"),
        ("order", "u4"),  # a hash of the order's id, and 0 for none
        ("quantity", "f4"),
        ("tick", "i4"),
        ("users_previous", "i4"),
        ("items_previous", "i4"),
        ("effect", "i1"),  # as it stands: IGNORE once taken back
    ]
)


class Histories:
    def __init__(
        self, items: Vocabulary, effects: Effects, type_weights: Mapping[str, float]
    ) -> None:
        """`items` is shared with the caller, and gains each item that an event names."""
        self.users, self.items, self.types = Vocabulary(), items, Vocabulary()
        self.clock, self.effects, self.seen_rules = Clock(), effects, SeenRules()
        self.entries = np.zeros(0, ENTRY)
        self.stored = 0
        """How many entries, from the first, are the bundle's."""
        self.type_effects: Rows = np.zeros(0, np.int8)
        self.type_strengths: Floats = np.zeros(0)
        self.seen_seconds: Floats = np.zeros(0)
        self.is_purchase: Mask = np.zeros(0, bool)
        """By type, as the three above: is a like that is no view, cart, rating or wish."""
        self._stored_by_user = Lists(np.zeros(1, np.int64), np.zeros(0, np.int32))
        """The bundle's entries. Unlike a chain's, these can all be fetched from memory at once."""
        self._weights = {type_key(type_): weight for type_, weight in type_weights.items()}
        self._count = 0
        self._users_latest = self._items_latest = np.zeros(0, np.int32)
        self._long_histories: dict[int, tuple[Rows, int]] = {}
        """By user: their entries in time order, and the number past the last of those."""
        self._settled_until: dict[int, int] = {}
        self._erased_until: dict[str, int] = {}

    def __len__(self) -> int:
        """How many of `entries` are in use."""
        return self._count

    def add_stored(self, events: Events) -> Likes:
        """A bundle's events. They come first."""
        likes = self._add(events, standing_effects(events, self.effects))
        self.stored = self._count
        self._stored_by_user = Lists(*_by_user(self.entries[: self.stored], len(self.users)))
        return likes

    def add_live(self, events: Events) -> Likes:
        """Their undos and dislikes are applied when their user is next read."""
        return self._add(events, None)

    def erase(self, digest: str) -> None:
        """Forget all that a user has done so far."""
        self._erased_until[digest] = self._count
        self._long_histories.clear()

    def set_seen_rules(self, rules: SeenRules) -> None:
        self.seen_rules = rules
        self._describe_types(0)

    def of_user(self, user_id: str) -> Rows:
        """The user's entries, oldest first, with their standing effects up to date."""
        if (user := self.users.rows.get(user_id)) is None or user_id == GUEST:
            return NO_ROWS
        latest, first = int(self._users_latest[user]), self._first_kept(user_id)
        known = self._stored_by_user.values[:0]
        if user in self._long_histories:
            known, first = self._long_histories[user]
        elif not first and user < len(self._stored_by_user):
            known, first = self._stored_by_user[user], self.stored
        found, takes_back, in_order = _users_entries(
            self.entries, known, latest, first, self.type_effects
        )
        if not in_order:
            found = found[np.argsort(self.entries["time"][found], kind="stable")]
        if len(found) > LONG_HISTORY:
            self._long_histories[user] = found.astype(np.int32), latest + 1
        settled = self._settled_until.get(user, self.stored)
        if takes_back and latest >= settled:
            self._settle(found, self.entries["item"][found[found >= settled]])
            self._settled_until[user] = latest + 1
        return found

    def latest_events(self, users: int) -> list[Event]:
        """The last event of each of the users who were heard from last, the latest first."""
        entries = np.sort(self._users_latest[: len(self.users)])[::-1]
        events = map(self.event_at, entries[entries >= 0])
        kept = (e for e in events if e.user_id != GUEST and self.latest_entry(e.user_id) >= 0)
        return list(islice(kept, users))

    def latest_entry(self, user_id: str) -> int:
        """A number that changes whenever the user's history does. -1 if they have none."""
        user = self.users.rows.get(user_id)
        latest = -1 if user is None else int(self._users_latest[user])
        return latest if latest >= self._first_kept(user_id) else -1

    def latest_entry_of_item(self, item: int) -> int:
        """-1 if it has none."""
        return int(self._items_latest[item]) if item < len(self._items_latest) else -1

    def is_as_stored(self, user_id: str) -> bool:
        """Whether the user's history is still the bundle's."""
        return 0 <= self.latest_entry(user_id) < self.stored

    def user_ids(self) -> Iterator[str]:
        """Everyone with a history."""
        return (each for each in self.users.ids if each != GUEST and self.latest_entry(each) >= 0)

    def of_item(self, item: int) -> Rows:
        """The item's entries as they arrived, with their standing effects up to date."""
        if (latest := self.latest_entry_of_item(item)) < 0:
            return NO_ROWS
        entries = _items_entries(self.entries, latest)
        users, effects = self.entries["user"][entries], self.entries["type"][entries]
        effects = self.type_effects[effects]
        for user in set(users[(effects == Effect.UNDO) | (effects == Effect.DISLIKE)].tolist()):
            self.of_user(self.users.ids[user])  # which applies them
        return entries

    def likers(self, item: int) -> Iterator[str]:
        """The users who like an item, in the order in which they first did."""
        entries, found = self.of_item(item), {GUEST}
        for entry in entries[self.entries["effect"][entries] == Effect.LIKE]:
            user_id = self.users.ids[self.entries["user"][entry]]
            if user_id not in found and entry >= self._first_kept(user_id):
                found.add(user_id)
                yield user_id

    def live_items(self) -> Rows:
        """The items that have events since the bundle's."""
        return np.flatnonzero(self._items_latest >= self.stored)

    def _first_kept(self, user_id: str) -> int:
        return self._erased_until.get(erasure_digest(user_id), 0) if self._erased_until else 0

    def _add(self, events: Events, standing: Rows | None) -> Likes:
        first, self._count = self._count, self._count + len(events)
        if self._count > len(self.entries):  # unused room takes no memory, and saves copies
            self.entries = with_room(self.entries, self._count + first // 2)
        added = self.entries[first : self._count]
        added["user"] = self.users.translate(events.user_ids, events.user)
        added["item"] = self.items.translate(events.item_ids, events.item)
        added["type"] = self.types.translate(events.types, events.type)
        orders = Vocabulary()
        order_rows = orders.translate(events.order_ids, events.order)
        added["order"] = np.array([crc32(id_.encode()) for id_ in orders.ids], "u4")[order_rows]
        added["time"], added["quantity"] = events.time, events.quantity
        if len(self.types) > len(self.type_effects):
            self._describe_types(len(self.type_effects))
        added["effect"] = self.type_effects[added["type"]] if standing is None else standing

        self._users_latest = with_room(self._users_latest, len(self.users), fill=-1)
        self._items_latest = with_room(self._items_latest, len(self.items), fill=-1)
        _link(added, first, self._users_latest, self._items_latest)
        is_like = added["effect"] == Effect.LIKE
        liked = added if is_like.all() else added[is_like]
        guest = self.users.rows.get(GUEST, -1)
        likes = self.clock.count(liked, self.type_strengths[liked["type"]], guest)
        added["tick"][is_like] = likes.tick
        return likes

    def _describe_types(self, first: int) -> None:
        """Bring the arrays by type up to date, from row `first` on."""
        types = self.types.ids[first:]
        effects = [self.effects.of(type_) for type_ in types]
        strengths = [self._weights.get(type_key(type_), 1.0) for type_ in types]
        seconds = list(map(self.seen_rules.seconds, types, effects))
        self.type_effects = np.append(self.type_effects[:first], np.array(effects, np.int8))
        self.type_strengths = np.append(self.type_strengths[:first], strengths)
        self.seen_seconds = np.append(self.seen_seconds[:first], seconds)
        is_purchase = np.array([step_of(type_) == "purchase" for type_ in types], bool)
        is_purchase &= self.type_effects[first:] == Effect.LIKE
        self.is_purchase = np.append(self.is_purchase[:first], is_purchase)

    def _settle(self, entries: Rows, changed_items: Rows) -> None:
        """Apply one user's undos and dislikes again, on the items that have new events."""
        items, effects = self.entries["item"][entries], self.entries["type"][entries]
        effects = self.type_effects[effects]
        takes_back = (effects == Effect.UNDO) | (effects == Effect.DISLIKE)
        contested = np.flatnonzero(np.isin(items, np.intersect1d(items[takes_back], changed_items)))
        contested = contested[np.argsort(items[contested], kind="stable")]
        for pair in np.split(contested, np.flatnonzero(np.diff(items[contested])) + 1):
            events = [self.event_at(entry) for entry in entries[pair]]
            self.entries["effect"][entries[pair]] = settle_pair(events, effects[pair].tolist())

    def event_at(self, entry: int | np.integer[Any]) -> Event:
        time, user, item, type_, order, quantity, *_ = self.entries[entry].item()
        ids = self.users.ids[user], self.items.ids[item], self.types.ids[type_]
        return Event(*ids, time, str(order) if order else NO_ORDER, quantity)


@compiled_for_long_runs
def _link(added: NDArray[Any], first: int, users_latest: Rows, items_latest: Rows) -> None:
    for at in range(len(added)):
        entry = added[at]
        entry.users_previous, users_latest[entry.user] = users_latest[entry.user], first + at
        entry.items_previous, items_latest[entry.item] = items_latest[entry.item], first + at


@compiled_for_long_runs
def _by_user(entries: NDArray[Any], users: int) -> tuple[Rows, Rows]:
    """The offsets and values of `Lists`, without the sort that `Lists.group` needs."""
    offsets, values = np.zeros(users + 1, np.int64), np.empty(len(entries), np.int32)
    for at in range(len(entries)):
        offsets[entries[at].user + 1] += 1
    offsets = np.cumsum(offsets)
    filled = offsets.copy()
    for at in range(len(entries)):
        values[filled[entries[at].user]] = at
        filled[entries[at].user] += 1
    return offsets, values


@compiled
def _users_entries(
    entries: NDArray[Any], known: Rows, latest: int, first: int, type_effects: Rows
) -> tuple[Rows, bool, bool]:
    """The `known` ones, and then the chain's from `first` on.

    With whether any of them takes something back, and whether they are in time order.
    """
    chain = []
    while latest >= first:
        chain.append(latest)
        latest = entries[latest].users_previous
    found = np.concatenate((known.astype(np.int64), np.array(chain[::-1])))
    takes_back, in_order, earlier = False, True, -np.inf
    for at in found:
        entry = entries[at]
        effect = type_effects[entry.type]
        takes_back |= (effect == Effect.UNDO.value) | (effect == Effect.DISLIKE.value)
        in_order &= entry.time >= earlier
        earlier = entry.time
    return found, takes_back, in_order


@compiled
def _items_entries(entries: NDArray[Any], latest: int) -> Rows:
    """In the order of their arrival."""
    chain = []
    while latest >= 0:
        chain.append(latest)
        latest = entries[latest].items_previous
    return np.array(chain[::-1])
