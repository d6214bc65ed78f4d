"""Each item's likes, where a like's weight halves every so many visits."""

from collections.abc import Callable, Sequence

import numpy as np

from ucc_model.arrays import NO_ROWS, Floats, Mask, Rows, with_room
from ucc_model.compiled import compiled, compiled_for_long_runs
from ucc_model.data.clock import Likes
from ucc_model.ranking.selection import best_allowed, first_allowed

SMALLEST_LOG = -60.0
"""Below this a count is as good as 0, and its exponential would be slow."""


class DecayedCounts:
    """For several half-lives side by side, each with its leading items in order."""

    def __init__(self, half_lives: Sequence[float], leaders: int) -> None:
        self._rates = np.log(2) / np.array(half_lives)
        self.now = 0
        # The log of the count as of tick 0. It never falls, so only a like can change the order.
        self._logs: Floats = np.zeros((0, len(half_lives)))
        self._places: Rows = np.zeros(self._logs.shape, np.int32)
        self._leaders: Rows = np.full((len(half_lives), leaders), -1)
        self._count = 0

    @property
    def leaders(self) -> Rows:
        """(half-lives, leaders), best first."""
        return self._leaders[:, : self._count]

    def observe(
        self, likes: Likes, items: int, may_lead: Callable[[Rows], Mask] | None = None
    ) -> None:
        """`may_lead` keeps items from the leaders. Only a like of one may change its answer."""
        self._logs = with_room(self._logs, items, fill=-np.inf)
        self._places = with_room(self._places, items, fill=-1)
        if len(likes.tick):
            self.now = int(likes.tick[-1])
            _add(likes.item, likes.tick, likes.weight, self._rates, self._logs)
            # A long batch names most items many times.
            liked = np.arange(items) if len(likes.item) > items else likes.item
            liked = liked[may_lead(liked)] if may_lead else liked
            self._count = _promote_all(liked, self._logs, self._leaders, self._places, self._count)

    def counts(self, rows: Rows) -> Floats:
        """(half-lives, rows), now."""
        counts: Floats = np.exp(_logs_now(self._logs, rows, self._rates, self.now))
        return counts

    def shares(self, rows: Rows) -> Floats:
        """The counts, over the number of visits decayed likewise."""
        visits = -np.expm1(-self._rates * max(self.now, 1)) / self._rates
        shares: Floats = self.counts(rows) / visits[:, None].astype(np.float32)
        return shares

    def best(self, allowed: Mask, few: Rows | None, counts: tuple[int, ...]) -> Rows:
        """For each half-life in turn, that many allowed items with the largest counts.

        `few` are rows in order that include all the allowed ones, if those are known.
        """
        return _best(self._logs, self._leaders, allowed, NO_ROWS if few is None else few, counts)


@compiled_for_long_runs
def _add(items: Rows, ticks: Rows, weights: Floats, rates: Floats, logs: Floats) -> None:
    for at, item in enumerate(items):
        if weights[at] > 0:
            log_weight = np.log(weights[at])
            for span, rate in enumerate(rates):
                earlier, added = logs[item, span], log_weight + rate * ticks[at]
                has_faded = earlier - added < SMALLEST_LOG  # which saves most of a load's time
                logs[item, span] = added if has_faded else np.logaddexp(earlier, added)


@compiled_for_long_runs
def _promote_all(items: Rows, logs: Floats, leaders: Rows, places: Rows, count: int) -> int:
    """Returns the new number of leaders, which is the same for all half-lives."""
    new_count = 0
    for span in range(len(leaders)):
        new_count = _promote(items, logs[:, span], leaders[span], places[:, span], count)
    return new_count


@compiled
def _promote(items: Rows, logs: Floats, leaders: Rows, places: Rows, count: int) -> int:
    """Returns the new number of leaders. `places` is -1 for all items but them."""
    # The leaders are now among the old ones and the items just liked.
    contenders, total = np.empty(count + min(len(items), len(logs)), np.int64), count
    contenders[:count] = leaders[:count]
    bar = logs[leaders].min() if count == len(leaders) else -np.inf
    for item in items:
        if places[item] < 0 and logs[item] >= bar and logs[item] > -np.inf:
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
def _logs_now(logs: Floats, rows: Rows, rates: Floats, now: int) -> Floats:
    found = np.full((len(rates), len(rows)), SMALLEST_LOG, np.float32)
    for at, row in enumerate(rows):
        for span in range(len(rates) if row < len(logs) else 0):
            found[span, at] = max(logs[row, span] - rates[span] * now, SMALLEST_LOG)
    return found


@compiled
def _best(logs: Floats, leaders: Rows, allowed: Mask, few: Rows, counts: tuple[int, ...]) -> Rows:
    best = [first_allowed(leaders[span], allowed, count) for span, count in enumerate(counts)]
    used_up = [span for span, count in enumerate(counts) if len(best[span]) < count]
    if len(used_up) and leaders[0, -1] >= 0:  # and there are other items than the leaders
        rows = few if len(few) else np.flatnonzero(allowed)
        rows, spans = rows[: np.searchsorted(rows, len(logs))], np.array(used_up)
        by_span = np.empty((len(spans), len(rows)))
        for at, row in enumerate(rows):
            for place, span in enumerate(spans):
                by_span[place, at] = logs[row, span]
        for place, span in enumerate(spans):
            best[span] = best_allowed(rows, by_span[place], allowed, counts[span], -np.inf)
    return np.array([row for of_span in best for row in of_span])
