"""The graph of users and the items that they like, which is what the paper's method learns from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ucc_model.arrays import Lists, Rows, Sparse, edge_matrix, user_degrees
from ucc_model.data.effects import Effects
from ucc_model.data.events import Events
from ucc_model.data.standing import is_liked
from ucc_model.data.visits import basket_numbers
from ucc_model.errors import UserError

MOST_ITEMS = 3000
"""Of one user, or one basket. Finding neighbours costs its square, and a bot has many."""


@dataclass(frozen=True)
class Graph:
    user_ids: list[str]
    item_ids: list[str]
    observed: Sparse
    """Users x items."""
    likes: Events
    """The likes that stand, guests' too."""
    item_rows: Rows
    """For each item of `likes`, its column, or -1 if only guests like it."""

    @classmethod
    def of(cls, events: Events, effects: Effects) -> "Graph":
        """`events` are in time order."""
        likes = events.take(is_liked(events, effects))
        known = likes.take(~likes.by_guest)
        if not len(known):
            raise UserError("There are no liked interactions to train on.")
        user, item = _latest_items(known)
        users, items = np.flatnonzero(np.bincount(user)), np.flatnonzero(np.bincount(item))
        user_rows, item_rows = (
            _rows(users, len(events.user_ids)),
            _rows(items, len(events.item_ids)),
        )
        return cls(
            [events.user_ids[row] for row in users.tolist()],
            [events.item_ids[row] for row in items.tolist()],
            edge_matrix(user_rows[user], item_rows[item], (len(users), len(items))),
            likes,
            item_rows,
        )

    @cached_property
    def liked(self) -> Lists:
        return Lists(self.observed.indptr, self.observed.indices)

    def baskets(self) -> Sparse:
        """Orders or visits x items."""
        numbers, items = basket_numbers(self.likes), self.item_rows[self.likes.item]
        kept = (numbers >= 0) & (items >= 0)
        shape = int(numbers.max()) + 1, len(self.item_ids)
        baskets = edge_matrix(numbers[kept], items[kept], shape)
        return baskets[user_degrees(baskets) <= MOST_ITEMS]


def _latest_items(likes: Events) -> tuple[Rows, Rows]:
    """Users and items of the likes, less those beyond a user's latest MOST_ITEMS."""
    kept = np.ones(len(likes), bool)
    for user in np.flatnonzero(np.bincount(likes.user) > MOST_ITEMS):
        own = np.flatnonzero(likes.user == user)[::-1]
        latest = own[np.sort(np.unique(likes.item[own], return_index=True)[1])[:MOST_ITEMS]]
        kept[own], kept[latest] = False, True
    return likes.user[kept], likes.item[kept]


def _rows(used: Rows, count: int) -> Rows:
    rows = np.full(count, -1, np.int32)
    rows[used] = np.arange(len(used))
    return rows
