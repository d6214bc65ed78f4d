"""What is taken most just now. A user counts once for an item."""

import numpy as np

from ucc_model.arrays import Floats, Rows
from ucc_model.data.clock import Likes
from ucc_model.ranking.decayed_counts import DecayedCounts
from ucc_model.ranking.stages import Scored, Stage, by_score, in_order, shortlist

HALF_LIVES = 200, 1500, 10_000
"""In visits. The best single one differs from shop to shop, so each has an equal say."""
LEADERS = 200


class Trending:
    def __init__(self) -> None:
        self._counts = DecayedCounts(HALF_LIVES, LEADERS)
        self._leading = shortlist(self._leaders)

    def observe(self, likes: Likes, items: int) -> None:
        self._counts.observe(likes, items)
        self._leading = shortlist(self._leaders)

    def stages(self) -> list[Stage]:
        return [self._leading, by_score(self.shares)]

    def shares(self, rows: Rows) -> Floats:
        """About the share of the latest visits that each of these items was in."""
        shares: Floats = self._counts.shares(rows).sum(axis=0) / len(HALF_LIVES)
        return shares

    def _leaders(self) -> Scored:
        rows = np.unique(self._counts.leaders)
        return in_order(rows, self.shares(rows))
