"""The UCC student's vectors in FAISS: the first source of candidates."""

import numpy as np

from ucc_model.arrays import Arrays, Floats, Mask, Rows
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.ranking.index import Index
from ucc_model.ranking.query import LIST_LENGTH
from ucc_model.ranking.selection import first_allowed, inner_products, mean_direction
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal

CANDIDATES, CANDIDATES_BESIDE_TRENDS, SIMILAR_CANDIDATES = 100, 60, 30
WIDE_FILTER = 0.4
"""A filter that keeps this share of the items leaves enough of an unfiltered search's hits."""
IS_COLD = "student.is_cold"


class Student(Signal):
    name = "student"
    features = (
        "score",  # eq. 1; the cosine for similar items; the popularity where there is no taste
        "gap_to_20th",
        "log_rank",
        "cosine",
        "long_cosine",
        "recent_cosine",
        "log_length",
        "log_popularity",
        "is_cold",
        "is_untrained",
        "has_taste",
    )

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        lengths = np.linalg.norm(model.item_vectors, axis=1)
        # Relative to the mean, as the ranker is learnt on another fit than it serves with.
        self._mean_length = float(lengths.mean())
        log_lengths = np.log(lengths / self._mean_length + 0.01)
        log_popularity = np.log(model.degrees / model.degrees.mean() + 0.01)
        columns = lengths, model.popularity, log_lengths, log_popularity, model.cold
        self._by_item = np.column_stack(columns).astype(np.float32)
        self._no_taste = np.zeros(model.item_vectors.shape[1], np.float32)

    def propose(self, request: Request) -> Proposal:
        model, profile = self.model, request.profile
        count = CANDIDATES_BESIDE_TRENDS if model.has_clock else CANDIDATES
        if request.vector is None:
            rows = first_allowed(model.by_popularity, request.allowed, count)
        elif request.is_similar:
            rows = nearest_allowed(model.directions, request.vector, request, SIMILAR_CANDIDATES)
        else:
            rows = nearest_allowed(model.index, request.vector, request, count)
            rows = np.concatenate([rows, self._own_items_as_good(request, rows, count)])

        def describe(pool: Rows) -> Floats:
            directions, liked = model.directions.vectors, profile.items
            vector = self._no_taste if request.vector is None else request.vector
            long = mean_direction(directions, liked, profile.long_weights)
            recent = mean_direction(directions, liked, profile.recent_weights)
            return _describe(
                pool,
                inner_products(directions, pool, vector),
                inner_products(directions, pool, long),
                inner_products(directions, pool, recent),
                self._by_item,
                self._mean_length,
                request.allowed,
                request.vector is not None,
                request.is_similar,
            )

        return Proposal(rows, describe)

    def _own_items_as_good(self, request: Request, new: Rows, count: int) -> Rows:
        """The user's own items that may be listed, and that score as well as the `new` ones."""
        own = request.profile.items[request.repeatable]
        if not len(own) or request.vector is None:
            return own
        own = own[own < self.items.trained]
        scores = inner_products(self.model.item_vectors, own, request.vector)
        best = np.argsort(-scores)[:count]
        if len(new) < count:
            return own[best]
        lowest = inner_products(self.model.item_vectors, new[-1:], request.vector)
        return own[best[scores[best] >= lowest]]


def nearest_allowed(index: Index, vector: Floats, request: Request, count: int) -> Rows:
    """The best allowed rows of an index. A narrow filter is searched exactly."""
    allowed, liked = request.allowed[: len(index.vectors)], len(request.profile.items)
    if np.count_nonzero(allowed) + liked < WIDE_FILTER * len(allowed):
        return index.search_among(vector, count, allowed)[0]
    rows, _ = index.search(vector[None], count + min(liked, 2 * count))
    return first_allowed(rows[0], allowed, count)


@compiled
def _describe(
    pool: Rows,
    cosines: Floats,
    long_cosines: Floats,
    recent_cosines: Floats,
    by_item: Floats,
    mean_length: float,
    allowed: Mask,
    has_taste: bool,
    is_similar: bool,
) -> Floats:
    table = np.zeros((11, len(pool)), np.float32)
    table[3], table[4], table[5], table[10] = cosines, long_cosines, recent_cosines, has_taste
    products = np.zeros(len(pool), np.float32)
    for at, row in enumerate(pool):
        if row < len(by_item):
            products[at] = cosines[at] * by_item[row, 0] / mean_length
            inner_product = cosines[at] * (1.0 if is_similar else by_item[row, 0])
            table[0, at] = inner_product if has_taste else by_item[row, 1]
            table[6, at], table[7, at], table[8, at] = by_item[row, 2:5]
        else:
            table[9, at] = 1
    # Ranks count new items only, so that they are the same whether or not seen ones may return.
    rank, bar = 0, np.float32(0)
    for at in np.argsort(-products) if has_taste else pool[:0]:
        table[2, at] = np.log1p(rank)
        if allowed[pool[at]]:
            bar = products[at] if rank < LIST_LENGTH else bar
            rank += 1
    table[1] = products - bar
    return table
