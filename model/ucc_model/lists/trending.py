"""What is taken most just now. A user counts once for an item."""

from math import log

import numpy as np

from ucc_model.arrays import Floats, Rows
from ucc_model.data.clock import Likes
from ucc_model.ranking.decayed_counts import DecayedCounts
from ucc_model.ranking.stages import Scored, Stage, by_score, in_order, shortlist

HALF_LIVES = 200, 1500, 10_000
"""In visits. The best single one differs from shop to shop, so each has an equal say."""
LEADERS = 200
_TINY = 1e-12


class Trending:
    def __init__(self) -> None:
        self._counts = [DecayedCounts(half_life, LEADERS) for half_life in HALF_LIVES]
        self._leading = shortlist(self._leaders)

    def observe(self, likes: Likes, items: int) -> None:
        for counts in self._counts:
            counts.observe(likes, items)
        self._leading = shortlist(self._leaders)

    def stages(self) -> list[Stage]:
        return [self._leading, by_score(self.shares)]

    def shares(self, rows: Rows) -> Floats:
        """About the share of the latest visits that each of these items was in."""
        spans = zip(self._counts, HALF_LIVES, strict=True)
        total: Floats = np.add.reduce([visit_shares(*span, rows) for span in spans])
        return total / len(HALF_LIVES)

    def _leaders(self) -> Scored:
        rows = np.unique(np.concatenate([counts.leaders for counts in self._counts]))
        return in_order(rows, self.shares(rows))


def visit_shares(counts: DecayedCounts, half_life: float, rows: Rows) -> Floats:
    """Those items' decayed counts, over the number of visits decayed likewise."""
    visits = half_life / log(2) * (1 - 0.5 ** (max(counts.now, 1) / half_life))
    shares: Floats = np.exp(counts.log_counts(rows, _TINY)) / visits
    return shares
