"""Recall, NDCG and coverage of top-20 lists, with 95% confidence intervals over users."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.data.popularity import COLD_GROUPS, GROUPS

Z_95 = 1.96


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def mean_of(cls, values: Floats) -> "Estimate":
        mean, margin = float(values.mean()), Z_95 * float(values.std()) / len(values) ** 0.5
        return cls(mean, max(0.0, mean - margin), min(1.0, mean + margin))


@dataclass(frozen=True)
class Scores:
    recall: Estimate
    ndcg: Estimate
    coverage: Estimate
    """The share of items that are in at least one list."""
    recall_by_group: list[float]
    """Each popularity group's part of the recall, coldest first."""

    @property
    def cold_recall(self) -> float:
        return sum(self.recall_by_group[:COLD_GROUPS])


def score_lists(lists: Rows, hits: Mask, wanted: Rows, groups: Rows) -> Scores:
    """
    Args:
        lists: (users, k) item rows, padded with -1.
        hits: (users, k), true where the item is one of the user's held-out ones.
        wanted: (users,) how many held-out items each has, at least one.
        groups: Each item's popularity group.
    """
    gains = 1 / np.log2(np.arange(lists.shape[1]) + 2)
    ideal = np.cumsum(gains)[np.minimum(wanted, len(gains)) - 1]
    shares = hits / wanted[:, None]
    by_group = np.bincount(groups[lists[hits]], shares[hits], GROUPS) / len(lists)
    return Scores(
        Estimate.mean_of(shares.sum(axis=1)),
        Estimate.mean_of(hits @ gains / ideal),
        _coverage(lists, len(groups)),
        by_group.tolist(),
    )


def _coverage(lists: Rows, items: int) -> Estimate:
    # An item in c lists would be missed by another sample of users about e^-c of the time.
    counts = np.bincount(lists[lists >= 0], minlength=items)
    missed = np.exp(-counts[counts > 0].astype(float))
    share, margin = len(missed) / items, Z_95 * float(missed @ (1 - missed)) ** 0.5 / items
    return Estimate(share, max(0.0, share - margin), min(1.0, share + margin))
