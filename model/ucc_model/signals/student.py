"""The UCC student's vectors in FAISS: the first source of candidates."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Mask, Rows
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.ranking.profile import LONG_WEIGHT, RECENT_WEIGHT
from ucc_model.ranking.query import LIST_LENGTH
from ucc_model.ranking.selection import (
    dot,
    first_allowed,
    inner_products,
    mean_direction,
)
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal

CANDIDATES, CANDIDATES_BESIDE_TRENDS, SIMILAR_CANDIDATES = 100, 60, 30
IS_COLD, IS_UNTRAINED = "student.is_cold", "student.is_untrained"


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
        if request.has_pool:
            rows = NO_ROWS
        elif request.vector is None:
            rows = first_allowed(model.by_popularity, request.allowed, count)
        elif request.is_similar:
            rows = request.nearest(model.directions, request.vector, SIMILAR_CANDIDATES)
        else:
            rows = request.nearest(model.index, request.vector, count)
            if np.count_nonzero(request.repeatable):
                own = self._own_items_as_good(request.vector, request, rows, count)
                rows = np.concatenate([rows, own])

        def describe(pool: Rows) -> Floats:
            return _describe(
                pool,
                model.directions.vectors,
                self._no_taste if request.vector is None else request.vector,
                profile.items,
                profile.facts,
                self._by_item,
                self._mean_length,
                request.allowed,
                request.vector is not None,
                request.is_similar,
            )

        return Proposal(rows, describe)

    def _own_items_as_good(self, vector: Floats, request: Request, new: Rows, count: int) -> Rows:
        """The user's own items that may be listed, and that score as well as the `new` ones."""
        own = request.profile.items[request.repeatable]
        own = own[own < self.items.trained]
        scores = inner_products(self.model.item_vectors, own, vector)
        best = np.argsort(-scores)[:count]
        if len(new) < count:
            return own[best]
        lowest = inner_products(self.model.item_vectors, new[-1:], vector)
        return own[best[scores[best] >= lowest]]


@compiled
def _describe(
    pool: Rows,
    directions: Floats,
    vector: Floats,
    liked: Rows,
    facts: Floats,
    by_item: Floats,
    mean_length: float,
    allowed: Mask,
    has_taste: bool,
    is_similar: bool,
) -> Floats:
    long = mean_direction(directions, liked, facts[LONG_WEIGHT])
    recent = mean_direction(directions, liked, facts[RECENT_WEIGHT])
    cosines = inner_products(directions, pool, vector)
    table, products = np.zeros((11, len(pool)), np.float32), np.zeros(len(pool), np.float32)
    for at, row in enumerate(pool):
        table[9, at], table[10, at] = row >= len(by_item), has_taste
        if row < len(by_item):
            products[at] = cosines[at] * by_item[row, 0] / mean_length
            inner_product = cosines[at] * (1.0 if is_similar else by_item[row, 0])
            table[0, at] = inner_product if has_taste else by_item[row, 1]
            table[3, at] = cosines[at]
            table[4, at], table[5, at] = dot(directions[row], long), dot(directions[row], recent)
            table[6, at], table[7, at], table[8, at] = by_item[row, 2:5]
    # Ranks count new items only, so that they are the same whether or not seen ones may return.
    rivals, bar = np.full(len(pool), -np.inf, np.float32), np.float32(np.inf)
    for at, row in enumerate(pool):
        if allowed[row]:
            rivals[at] = products[at]
    for at in range(len(pool) if has_taste else 0):
        rank = 0
        for rival in range(len(rivals)):  # with vector instructions, this beats a sort
            rank += rivals[rival] > products[at]
        table[2, at] = np.log1p(np.float32(rank))
        if rank < LIST_LENGTH and allowed[pool[at]]:
            bar = min(bar, products[at])
    for at in range(len(pool)):
        table[1, at] = products[at] - (bar if bar < np.inf else 0)
    return table
