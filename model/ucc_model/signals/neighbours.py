"""Items that the same users like."""

from ucc_model.data.cooccurrence import Neighbours, find_neighbours
from ucc_model.ranking.neighbour_votes import NEIGHBOURS, NeighbourVotes
from ucc_model.ranking.signal import Training


class ItemNeighbours(NeighbourVotes):
    name = "neighbours"

    @classmethod
    def find(cls, training: Training) -> Neighbours:
        return find_neighbours(training.observed, NEIGHBOURS)
