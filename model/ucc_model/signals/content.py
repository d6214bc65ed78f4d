"""How like the user's items a candidate is, by title and categories. It needs no interactions."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Rows, with_room
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.data.text import BUCKETS
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

LATEST_ITEMS = 150
"""It bounds what one list costs."""


class Content(Signal):
    name = "content"
    features = ("long_cosine", "recent_cosine")

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.has_text

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        by_item = model.text.by_item()
        self._terms, self._weights = by_item.indices.astype(np.int32), by_item.data
        self._used = len(self._terms)
        self._spans = np.column_stack([by_item.indptr[:-1], by_item.indptr[1:]]).astype(np.int64)
        """By item, where its terms begin and end. -1 until they are first needed."""
        self._tastes = np.zeros((BUCKETS, 2), np.float32)

    def propose(self, request: Request) -> Proposal:
        profile, latest = request.profile, slice(-LATEST_ITEMS, None)
        liked = profile.items[latest], profile.long_weights[latest], profile.recent_weights[latest]

        def describe(pool: Rows) -> Floats:
            self._read_missing(np.concatenate([pool, liked[0]]))
            return _cosines(pool, *liked, self._spans, self._terms, self._weights, self._tastes)

        return Proposal(NO_ROWS, describe)

    def _read_missing(self, rows: Rows) -> None:
        """Find the terms of those items that are new or were edited."""
        items = self.items
        self._spans = with_room(self._spans, len(items), fill=-1)
        while items.retitled:
            self._spans[items.retitled.pop()] = -1
        missing = rows[self._spans[rows, 0] < 0]
        if len(missing):
            texts = [items.catalogue.text(items.ids.ids[row]) for row in missing.tolist()]
            found, first = self.model.text.vectors(texts), self._used
            self._used += found.nnz
            self._terms = with_room(self._terms, self._used)
            self._weights = with_room(self._weights, self._used)
            self._terms[first : self._used] = found.indices
            self._weights[first : self._used] = found.data
            self._spans[missing] = first + np.column_stack([found.indptr[:-1], found.indptr[1:]])


@compiled
def _cosines(
    pool: Rows,
    liked: Rows,
    long_weights: Floats,
    recent_weights: Floats,
    spans: Rows,
    terms: Rows,
    weights: Floats,
    tastes: Floats,
) -> Floats:
    """With the weighted sums of the liked items. `tastes` is all zeros, before and after."""
    table = np.zeros((2, len(pool)), np.float32)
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
