"""Turns features into scores: a linear part plus one hidden layer. It needs no torch."""

from dataclasses import dataclass, replace

import numpy as np

from ucc_model.arrays import Floats
from ucc_model.compiled import compiled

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
            [STUDENT_SCORE], limits, np.ones(1, np.float32), nothing.reshape(0, 1), nothing, nothing
        )

    @property
    def signals(self) -> list[str]:
        return list(dict.fromkeys(name.partition(".")[0] for name in self.features))

    def score(self, table: Floats) -> Floats:
        """From a (features, pool) table to a score for each item of the pool."""
        return _score(table, self.limits, self.linear, self.hidden, self.bias, self.output)

    def with_bonus(self, bonus: float, flag: str, unless: str) -> "Ranker":
        """With one more unit, which adds that much where one flag is set and the other is not."""
        unit = np.zeros(len(self.features), np.float32)
        unit[[self.features.index(flag), self.features.index(unless)]] = 1, -1
        return replace(
            self,
            hidden=np.vstack([self.hidden, unit]),
            bias=np.append(self.bias, np.float32(0)),
            output=np.append(self.output, np.float32(bonus)),
        )

    def rows_in(self, available: list[str]) -> list[int] | slice:
        """Where its features stand among those that the signals give."""
        if self.features == available:
            return slice(None)
        return [available.index(name) for name in self.features]


@compiled
def _score(
    table: Floats, limits: Floats, linear: Floats, hidden: Floats, bias: Floats, output: Floats
) -> Floats:
    features, pool = table.shape
    held, scores = np.empty((features, pool), np.float32), np.zeros(pool, np.float32)
    for feature in range(features):
        low, high, weight = limits[0, feature], limits[1, feature], linear[feature]
        for at in range(pool):
            held[feature, at] = min(max(table[feature, at], low), high)
            scores[at] += weight * held[feature, at]
    if len(hidden) and pool:
        units = hidden @ held
        for unit in range(len(units)):
            offset, weight = bias[unit], output[unit]
            for at in range(pool):
                scores[at] += weight * max(units[unit, at] + offset, np.float32(0))
    return scores
