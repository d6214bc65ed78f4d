"""Items that predict each other in a ridge regression, which beats cosines on dense data."""

import numpy as np

from ucc_model.arrays import item_degrees
from ucc_model.data.cooccurrence import REGRESSED_ITEMS, Neighbours, regress_neighbours
from ucc_model.ranking.neighbour_votes import NEIGHBOURS, NeighbourVotes
from ucc_model.ranking.signal import Training

SMALLEST_COVERAGE = 0.5
"""The share of likes that must be on the items that the regression has room for."""


class RegressedNeighbours(NeighbourVotes):
    name = "regression"
    recent_candidates = 10

    @classmethod
    def suits(cls, training: Training) -> bool:
        covered = np.sort(item_degrees(training.observed))[-REGRESSED_ITEMS:].sum()
        return bool(covered >= SMALLEST_COVERAGE * training.observed.nnz)

    @classmethod
    def find(cls, training: Training) -> Neighbours:
        return regress_neighbours(training.observed, NEIGHBOURS)
