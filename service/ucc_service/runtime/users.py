"""What each user has done: the bundle's history, plus later events, less erasures."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from ucc_model.arrays import Floats
from ucc_model.bundle.model import Data
from ucc_model.data.history import DISLIKE
from ucc_model.data.ids import erasure_digest
from ucc_model.ranking.served_items import Shelf
from ucc_model.signals.user_vectors import fold_in
from ucc_service.runtime.seen import SeenRules


class Deed(NamedTuple):
    item: int
    type: str
    time: float


class Users:
    def __init__(self, shelf: Shelf, data: Data) -> None:
        self._model, self._data, self._shelf = shelf.model, data, shelf
        self._shelf_rows = np.array([shelf.row(id_) for id_ in data.history.item_ids])
        self._events: dict[str, dict[tuple[int, str], float]] = {}
        self._id_of_digest: dict[str, str] = {}
        self._erased_at: dict[str, int] = {}
        self.live_fans: defaultdict[str, set[str]] = defaultdict(set)
        """By item id, who liked it since the history was stored."""
        self.set_rules(SeenRules({}))

    def set_rules(self, rules: SeenRules) -> None:
        self.rules = rules
        lasting = all(rules[type_] == inf for type_ in self._data.history.types)
        self._history_as_trained = lasting and self._data is self._model.data

    def add_event(self, user_id: str, item_id: str, type_: str, time: float) -> None:
        if user_id not in self._events:
            self._events[user_id] = {}
            self._id_of_digest[erasure_digest(user_id)] = user_id
        latest, key = self._events[user_id], (self._shelf.row(item_id), type_)
        latest[key] = max(time, latest.get(key, 0))
        if type_ != DISLIKE:
            self.live_fans[item_id].add(user_id)

    def erase(self, digest: str, position: int) -> None:
        self._erased_at[digest] = position
        if user_id := self._id_of_digest.pop(digest, None):
            for row, _ in self._events.pop(user_id):
                self.live_fans[self._shelf.items.ids[row]].discard(user_id)

    def ids(self) -> Iterator[str]:
        """Everyone with a history."""
        for user_id in dict.fromkeys([*self._data.history.user_ids, *self._events]):
            if user_id in self._events or self._row(self._data, user_id) is not None:
                yield user_id

    def trained_row(self, user_id: str) -> int | None:
        row = self._row(self._model.data, user_id)
        return row if row is not None and row < len(self._model.user_vectors) else None

    def past(self, user_id: str, row: int | None) -> tuple[list[int], list[Deed]]:
        """Items that training knew and that stay seen for good, and every other deed."""
        if row is not None and self._history_as_trained:
            return self.known_in_training(row), self._later_deeds(user_id)
        return [], self.deeds(user_id)

    def known_in_training(self, row: int) -> list[int]:
        history = self._model.data.history
        known: list[int] = history.item[history.offsets[row] : history.offsets[row + 1]].tolist()
        return known

    def deeds(self, user_id: str) -> list[Deed]:
        """Oldest first."""
        found: list[Deed] = []
        if (row := self._row(self._data, user_id)) is not None:
            history = self._data.history
            span = slice(history.offsets[row], history.offsets[row + 1])
            types = [history.types[type_] for type_ in history.type[span].tolist()]
            items = self._shelf_rows[history.item[span]].tolist()
            found += map(Deed, items, types, history.last[span].tolist())
        return found + self._later_deeds(user_id)

    def seen(self, deeds: list[Deed], now: float) -> set[int]:
        return {item for item, type_, time in deeds if time + self.rules[type_] > now}

    def fans(self, item_id: str) -> set[str]:
        """Everyone who liked an item."""
        row = self._data.items.rows.get(item_id)
        stored = [] if row is None else self._data.fans[row].tolist()
        ids = (self._data.history.user_ids[user] for user in stored)
        kept = {user_id for user_id in ids if self._row(self._data, user_id) is not None}
        return kept | self.live_fans.get(item_id, set())

    def anchor(self, user_id: str) -> Floats | None:
        """A vector for placing items by. It rests on trained vectors only, never on placed ones."""
        if (row := self.trained_row(user_id)) is not None:
            trained: Floats = self._model.user_vectors[row]
            return trained
        rows = [row for row in liked_rows(self.deeds(user_id)) if row < self._shelf.trained]
        return fold_in(None, 0, self._model.item_vectors[rows]) if rows else None

    def _later_deeds(self, user_id: str) -> list[Deed]:
        if user_id not in self._events:
            return []
        later = [Deed(*key, time) for key, time in self._events[user_id].items()]
        return sorted(later, key=lambda deed: (deed.time, self._shelf.items.ids[deed.item]))

    def _row(self, data: Data, user_id: str) -> int | None:
        """None too if the user was erased after that bundle was made."""
        if (
            self._erased_at
            and self._erased_at.get(erasure_digest(user_id), 0) > data.manifest.log_position
        ):
            return None
        return data.users.rows.get(user_id)


def liked_rows(deeds: list[Deed]) -> list[int]:
    return list(dict.fromkeys([item for item, type_, _ in deeds if type_ != DISLIKE]))
