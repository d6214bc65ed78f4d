"""Turns features into scores: a linear part plus one hidden layer. It needs only NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ucc_model.arrays import Floats

STUDENT_SCORE = "student.score"


@dataclass(frozen=True)
class Ranker:
    features: list[str]
    """Each as `signal.feature`."""
    limits: Floats
    """(2, features). Features are held to the range that was learnt from."""
    linear: Floats
    """(features,)"""
    hidden: Floats
    """(units, features)"""
    bias: Floats
    """(units,)"""
    output: Floats
    """(units,)"""

    @classmethod
    def of_student(cls) -> "Ranker":
        """The student's inner product alone, as in the paper."""
        limits = np.array([[-np.inf], [np.inf]], np.float32)
        nothing = np.zeros(0, np.float32)
        return cls(
            [STUDENT_SCORE], limits, np.ones(1, np.float32), nothing[:, None], nothing, nothing
        )

    @property
    def signals(self) -> list[str]:
        return list(dict.fromkeys(name.partition(".")[0] for name in self.features))

    def score(self, table: Floats) -> Floats:
        """From a (features, pool) table to a score for each item of the pool."""
        table = np.minimum(np.maximum(table, self.limits[0, :, None]), self.limits[1, :, None])
        units = self.hidden @ table
        units += self.bias[:, None]
        scores: Floats = self.linear @ table + self.output @ np.maximum(units, 0, out=units)
        return scores

    def with_bonus(self, feature: str, bonus: float) -> "Ranker":
        """With that much more weight on a feature."""
        linear = self.linear.copy()
        linear[self.features.index(feature)] += bonus
        return replace(self, linear=linear)

    def rows_in(self, available: Sequence[str]) -> list[int]:
        """Where its features stand among those that the signals give."""
        return [available.index(name) for name in self.features]
