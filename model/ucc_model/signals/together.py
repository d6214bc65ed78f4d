"""Items that go into the same order or visit."""

from ucc_model.arrays import user_degrees
from ucc_model.data.cooccurrence import Neighbours, find_neighbours
from ucc_model.ranking.neighbour_votes import NEIGHBOURS, NeighbourVotes
from ucc_model.ranking.signal import Training

FEWEST_BASKETS = 20


class Together(NeighbourVotes):
    name = "together"
    long_candidates, recent_candidates = 15, 30

    @classmethod
    def suits(cls, training: Training) -> bool:
        return bool((user_degrees(training.baskets) > 1).sum() >= FEWEST_BASKETS)

    @classmethod
    def find(cls, training: Training) -> Neighbours:
        several = training.baskets[user_degrees(training.baskets) > 1]
        return find_neighbours(several, NEIGHBOURS)
