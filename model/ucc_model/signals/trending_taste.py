"""Items that both suit the user and sell now. Neither list alone is long enough to hold them."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Rows
from ucc_model.bundle.model import Model
from ucc_model.data.clock import Likes
from ucc_model.ranking.decayed_counts import DecayedCounts
from ucc_model.ranking.selection import best_allowed, inner_products, mean_direction
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

# From the replay prototype.
HALF_LIFE, COSINE_WEIGHT, LONG_CANDIDATES, RECENT_CANDIDATES = 1500, 6, 60, 40
LEADERS = 1000


class TrendingTaste(Signal):
    name = "trending_taste"
    features = ()

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.has_clock

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._counts = DecayedCounts(HALF_LIFE, LEADERS)

    def observe(self, likes: Likes) -> None:
        self._counts.observe(likes, len(self.items))

    def propose(self, request: Request) -> Proposal:
        if request.vector is None or request.is_similar:
            return Proposal(NO_ROWS, _no_features)
        directions, profile = self.model.directions.vectors, request.profile
        leaders = self._counts.leaders
        trend = self._counts.log_counts(leaders, 0.05)

        def best(weights: Floats, count: int) -> Rows:
            taste = COSINE_WEIGHT * mean_direction(directions, profile.items, weights)
            scores = trend + inner_products(directions, leaders, taste)
            return best_allowed(leaders, scores, request.allowed, count)

        by_long = best(profile.long_weights, LONG_CANDIDATES)
        by_recent = best(profile.recent_weights, RECENT_CANDIDATES)
        return Proposal(np.concatenate([by_long, by_recent]), _no_features)


def _no_features(pool: Rows) -> Floats:
    return np.zeros((0, len(pool)), np.float32)
