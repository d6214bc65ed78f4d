"""How like the user's items a candidate is, by its content. It needs no interactions."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Rows
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.data.text import BUCKETS
from ucc_model.ranking.profile import LONG_WEIGHT, RECENT_WEIGHT
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

LATEST_ITEMS = 80
"""It bounds what one list costs."""


class Content(Signal):
    name = "content"
    features = ("long_cosine", "recent_cosine")

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.has_text

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._tastes = np.zeros((BUCKETS, 2), np.float32)

    def propose(self, request: Request) -> Proposal:
        profile, known = request.profile, self.items.terms

        def describe(pool: Rows) -> Floats:
            known.read(pool)
            known.read(profile.items[-LATEST_ITEMS:])
            terms = known.spans, known.terms, known.weights
            return _cosines(pool, profile.items, profile.facts, *terms, self._tastes)

        return Proposal(NO_ROWS, describe)


@compiled
def _cosines(
    pool: Rows,
    liked: Rows,
    facts: Floats,
    spans: Rows,
    terms: Rows,
    weights: Floats,
    tastes: Floats,
) -> Floats:
    """With the weighted sums of the liked items. `tastes` is all zeros, before and after."""
    table, latest = np.zeros((2, len(pool)), np.float32), slice(-LATEST_ITEMS, None)
    liked = liked[latest]
    long_weights, recent_weights = facts[LONG_WEIGHT][latest], facts[RECENT_WEIGHT][latest]
    for at, item in enumerate(liked):
        for place in range(spans[item, 0], spans[item, 1]):
            tastes[terms[place], 0] += weights[place] * long_weights[at]
            tastes[terms[place], 1] += weights[place] * recent_weights[at]
    for at, item in enumerate(pool if len(liked) else pool[:0]):
        long = recent = np.float32(0)
        for place in range(spans[item, 0], spans[item, 1]):
            long += weights[place] * tastes[terms[place], 0]
            recent += weights[place] * tastes[terms[place], 1]
        table[0, at], table[1, at] = long, recent
    long = recent = np.float32(1e-12)
    for item in liked:
        for term in terms[spans[item, 0] : spans[item, 1]]:
            long, recent = long + tastes[term, 0] ** 2, recent + tastes[term, 1] ** 2
            tastes[term, 0] = tastes[term, 1] = 0
    table[0] /= np.sqrt(long)
    table[1] /= np.sqrt(recent)
    return table
