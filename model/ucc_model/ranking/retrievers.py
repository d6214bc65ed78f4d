"""Three ways to order items: by a user's taste, by likeness to an item, and by popularity."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.bundle.model import Model
from ucc_model.ranking.candidates import POOL


class Order(Protocol):
    @property
    def source(self) -> str: ...

    def best(self) -> tuple[Rows, Floats]:
        """The leading trained items, best first. Cheap, and enough for most lists."""

    def among(self, allowed: Mask, k: int) -> tuple[Rows, Floats]:
        """The k best of some trained items that `best` did not hold."""

    def score(self, rows: Rows, vectors: Floats) -> Floats:
        """Scores for items that are given with their vectors."""


@dataclass(slots=True)
class Taste:
    model: Model
    vector: Floats
    candidates: tuple[Rows, Floats]
    source: str = "personal"

    def best(self) -> tuple[Rows, Floats]:
        return self.candidates

    def among(self, allowed: Mask, k: int) -> tuple[Rows, Floats]:
        return self.model.scorer.index.search_among(self.vector, k, allowed)

    def score(self, rows: Rows, vectors: Floats) -> Floats:
        scores: Floats = vectors.dot(self.vector)
        return scores


@dataclass(slots=True)
class Likeness:
    """By cosine, because an inner product would favour popular items."""

    model: Model
    direction: Floats
    placed_lengths: Floats
    source: str = "similar"

    def best(self) -> tuple[Rows, Floats]:
        rows, scores = self.model.directions.search(self.direction[None], POOL // 2)
        return rows[0], scores[0]

    def among(self, allowed: Mask, k: int) -> tuple[Rows, Floats]:
        return self.model.directions.search_among(self.direction, k, allowed)

    def score(self, rows: Rows, vectors: Floats) -> Floats:
        scores: Floats = vectors.dot(self.direction) / self.placed_lengths.take(rows)
        return scores


@dataclass(slots=True)
class Popularity:
    """The score is the share of users who liked the item."""

    model: Model
    source: str = "popular"

    def best(self) -> tuple[Rows, Floats]:
        return self._scored(self.model.by_popularity[:POOL])

    def among(self, allowed: Mask, k: int) -> tuple[Rows, Floats]:
        return self._scored(self.model.by_popularity[allowed[self.model.by_popularity]][:k])

    def score(self, rows: Rows, vectors: Floats) -> Floats:
        trained = rows < len(self.model.degrees)
        return self._scored(rows * trained)[1] * trained

    def _scored(self, rows: Rows) -> tuple[Rows, Floats]:
        return rows, np.divide(self.model.degrees[rows], len(self.model.user_vectors))
