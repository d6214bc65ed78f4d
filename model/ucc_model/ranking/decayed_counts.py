"""Each item's likes, where a like's weight halves every so many visits."""

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows, with_room
from ucc_model.compiled import compiled
from ucc_model.data.clock import Likes
from ucc_model.ranking.selection import best_allowed, first_allowed


class DecayedCounts:
    def __init__(self, half_life: float, leaders: int) -> None:
        """It keeps that many of the leading items in order."""
        self._rate = np.log(2) / half_life
        self.now = 0
        # The log of the count as of tick 0. It never falls, so only a like can change the order.
        self._logs: Floats = np.zeros(0)
        self._places: Rows = np.zeros(0, np.int64)
        self._leaders: Rows = np.full(leaders, -1)
        self._count = 0

    @property
    def leaders(self) -> Rows:
        """Best first."""
        return self._leaders[: self._count]

    def observe(self, likes: Likes, items: int) -> None:
        self._logs = with_room(self._logs, items, fill=-np.inf)
        self._places = with_room(self._places, items, fill=-1)
        if len(likes.tick):
            self.now = int(likes.tick[-1])
            tables = self._logs, self._leaders, self._places
            self._count = _add(
                likes.item, likes.tick, likes.weight, self._rate, *tables, self._count
            )

    def log_counts(self, rows: Rows, floor: float) -> Floats:
        """log(count + floor) of those items, now."""
        return _log_counts(self._logs, rows, self._rate * self.now, floor)

    def best(self, allowed: Mask, k: int) -> Rows:
        """The k allowed items with the largest counts."""
        rows = first_allowed(self.leaders, allowed, k)
        if len(rows) == k or self._count < len(self._leaders):
            return rows
        liked = np.flatnonzero(allowed[: len(self._logs)])
        return best_allowed(liked, self._logs[liked], allowed, k)


@compiled
def _add(
    items: Rows,
    ticks: Rows,
    weights: Floats,
    rate: float,
    logs: Floats,
    leaders: Rows,
    places: Rows,
    count: int,
) -> int:
    """Returns the new number of leaders. `places` is -1 for all items but them."""
    for at in range(len(items)):
        if weights[at] > 0:
            logs[items[at]] = np.logaddexp(logs[items[at]], np.log(weights[at]) + rate * ticks[at])

    # The leaders are now among the old ones and the items just liked.
    contenders, total = np.empty(count + min(len(items), len(logs)), np.int64), count
    contenders[:count] = leaders[:count]
    for item in items:
        if places[item] < 0 and logs[item] > -np.inf:
            places[item], contenders[total] = total, item
            total += 1
    contenders = contenders[:total]
    if len(items) > 64:
        contenders = np.sort(contenders)
        contenders = contenders[np.argsort(-logs[contenders], kind="mergesort")]
    for at in range(1, total):  # an insertion sort, which is fast when few have moved
        item, place = contenders[at], at
        while place and (logs[contenders[place - 1]], item) < (logs[item], contenders[place - 1]):
            contenders[place] = contenders[place - 1]
            place -= 1
        contenders[place] = item
    count = min(total, len(leaders))
    leaders[:count] = contenders[:count]
    places[contenders[count:]] = -1
    return count


@compiled
def _log_counts(logs: Floats, rows: Rows, decay: float, floor: float) -> Floats:
    found = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        count = np.exp(np.float32(logs[row] - decay)) if row < len(logs) else np.float32(0)
        found[at] = np.log(count + np.float32(floor))
    return found
