"""Items that both suit the user and sell now. Neither list alone is long enough to hold them."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Mask, Rows
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.data.clock import Likes
from ucc_model.ranking.decayed_counts import DecayedCounts
from ucc_model.ranking.profile import LONG_WEIGHT, RECENT_WEIGHT
from ucc_model.ranking.selection import best_allowed, dot, mean_direction
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

# From the replay prototype.
HALF_LIFE, COSINE_WEIGHT, LONG_CANDIDATES, RECENT_CANDIDATES = 1500, 6, 60, 40
LEADERS, SMALLEST_COUNT = 1000, 0.05


class TrendingTaste(Signal):
    name = "trending_taste"
    features = ()

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.has_clock

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._counts = DecayedCounts([HALF_LIFE], LEADERS)
        self._trend: Floats | None = None
        """Beside the leaders, until the next like."""

    def observe(self, likes: Likes) -> None:
        self._counts.observe(likes, len(self.items))
        self._trend = None

    def propose(self, request: Request) -> Proposal:
        if request.vector is None or request.is_similar or request.has_pool:
            return Proposal(NO_ROWS, _no_features)
        leaders, profile = self._counts.leaders[0], request.profile
        if self._trend is None:
            self._trend = np.log(self._counts.counts(leaders)[0] + SMALLEST_COUNT)
        trend, directions = self._trend, self.model.directions.vectors
        best = _best(leaders, trend, directions, profile.items, profile.facts, request.allowed)
        return Proposal(best, _no_features)


@compiled
def _best(
    leaders: Rows, trend: Floats, directions: Floats, liked: Rows, facts: Floats, allowed: Mask
) -> Rows:
    """By lasting taste, and then by recent taste. `trend` is beside `leaders`."""
    long = mean_direction(directions, liked, facts[LONG_WEIGHT])
    recent = mean_direction(directions, liked, facts[RECENT_WEIGHT])
    long_scores, recent_scores = trend.copy(), trend.copy()
    for at, row in enumerate(leaders):
        if allowed[row] and row < len(directions):
            long_scores[at] += COSINE_WEIGHT * dot(directions[row], long)
            recent_scores[at] += COSINE_WEIGHT * dot(directions[row], recent)
    by_long = best_allowed(leaders, long_scores, allowed, LONG_CANDIDATES, -np.inf)
    by_recent = best_allowed(leaders, recent_scores, allowed, RECENT_CANDIDATES, -np.inf)
    return np.concatenate((by_long, by_recent))


def _no_features(pool: Rows) -> Floats:
    return np.zeros((0, len(pool)), np.float32)
