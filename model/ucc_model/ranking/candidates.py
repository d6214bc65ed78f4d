"""A user's candidates: their best unseen items by inner product, re-ranked by neighbours."""

from dataclasses import dataclass

import numpy as np

from ucc_model.arrays import Floats, Lists, Rows, blocks
from ucc_model.ranking.index import Index
from ucc_model.signals.neighbours import Neighbours

POOL = 100
LIST_LENGTH = 20
KNOWN = POOL + 1
_PLACES = np.arange(1, KNOWN, dtype=np.uint8)


@dataclass(frozen=True)
class Candidates:
    """(users, POOL) tables, best first. Short rows end in row 0 with score -inf."""

    rows: Rows
    scores: Floats


@dataclass(frozen=True)
class Scorer:
    index: Index
    neighbours: Neighbours
    neighbour_weight: float
    half_life: float

    def candidates(self, vector: Floats, known: Rows, liked: Rows) -> tuple[Rows, Floats]:
        """For one user. `known` items are left out; `liked` ones are oldest first."""
        rows, scores = self.index.search(vector[None], POOL + len(known))
        return self._rerank(rows[0], scores[0], known, liked)

    def candidates_for(
        self, vectors: Floats, known: Lists, liked: Lists, users: Rows
    ) -> Candidates:
        """The same for many users, searched in batches."""
        shape = len(users), POOL
        found = Candidates(np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32))
        depths = POOL + np.diff(known.offsets)[users]
        # A batch is searched as deep as its busiest user needs, so like goes with like.
        levels = np.ceil(4 * np.log2(depths))
        for level in np.unique(levels):
            alike = np.flatnonzero(levels == level)
            depth = int(depths[alike].max())
            for block in blocks(len(alike), 4 * depth):
                places = alike[block]
                hits = zip(places, *self.index.search(vectors[users[places]], depth), strict=True)
                for place, rows, scores in hits:
                    rows, scores = self._rerank(
                        rows, scores, known[users[place]], liked[users[place]]
                    )
                    found.rows[place, : len(rows)], found.scores[place, : len(rows)] = rows, scores
        return found

    def _rerank(self, rows: Rows, scores: Floats, known: Rows, liked: Rows) -> tuple[Rows, Floats]:
        # A byte for each item: KNOWN, its place in the pool, or 0. Known items with no vector
        # land on the spare last one.
        places = np.zeros(len(self.index.vectors) + 1, np.uint8)
        places.put(known, KNOWN, mode="clip")
        kept = (places.take(rows) == 0).nonzero()[0][:POOL]
        rows, scores = rows.take(kept), scores.take(kept)
        if not (self.neighbour_weight and len(rows)):
            return rows, scores
        places[rows] = _PLACES[: len(rows)]
        voted, votes = self.neighbours.votes(liked, self.half_life)
        # The bonus is never negative, so no item outside the pool can outrank one inside it.
        bonus = np.bincount(places.take(voted), votes, KNOWN)[1 : len(rows) + 1]
        scale = self.neighbour_weight * abs(float(scores[0])) / max(float(bonus.max()), 1e-12)
        scores = (scores + scale * bonus).astype(np.float32)
        order = (-scores).argsort(kind="stable")
        return rows.take(order), scores.take(order)
