"""What the users nearest to a trained one like. With a clock, live co-visits do this job better."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Mask, Rows, blocks
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.ranking.index import Index
from ucc_model.ranking.selection import best_allowed
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

VOTERS, CANDIDATES = 100, 20
MOST_ITEMS = 500
"""Of one voter. It bounds what one list costs."""


class SimilarUsers(Signal):
    name = "similar_users"
    features = ("votes", "nearest_votes", "log_votes")

    @classmethod
    def suits(cls, training: Training) -> bool:
        """Its votes cost a third of a list's time, and add half a percent at most."""
        return training.spares_no_cost and not training.has_clock

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        users = training.user_vectors
        index = Index.rough(users)
        found = [index.search(users[block], VOTERS + 1)[0] for block in blocks(len(users), VOTERS)]
        return {"nearest": np.vstack(found).astype(np.int32)}

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._tally = np.zeros((items.trained, 2), np.float32)
        self._touched = NO_ROWS

    def propose(self, request: Request) -> Proposal:
        nearest = self.arrays["nearest"]
        voters = nearest[0, :0] if request.user is None else nearest[request.user, 1:]
        self._touched, candidates, best = _vote(
            voters,
            self.model.liked.offsets,
            self.model.liked.values,
            self._tally,
            self._touched,
            request.allowed,
        )
        return Proposal(
            NO_ROWS if request.is_similar else candidates,
            lambda pool: _describe(pool, self._tally, best),
        )


@compiled
def _vote(
    voters: Rows, offsets: Rows, liked: Rows, tally: Floats, touched_before: Rows, allowed: Mask
) -> tuple[Rows, Rows, float]:
    """Fills `tally`. Returns its rows in use, the candidates, and the best one's votes."""
    for row in touched_before:
        tally[row, 0] = tally[row, 1] = 0
    touched, count = np.empty(len(voters) * MOST_ITEMS + 1, np.int64), 0
    for rank, voter in enumerate(voters):
        own = liked[offsets[voter] : offsets[voter + 1]]
        vote = len(own) ** -0.5
        for item in own[:MOST_ITEMS]:
            touched[count] = item
            count += tally[item, 0] == 0
            tally[item, 0] += vote
            tally[item, 1] += vote * 5 / (rank + 5)
    voted = touched[:count].copy()
    candidates = best_allowed(voted, tally[:, 0][voted], allowed, CANDIDATES, 0.0)
    return voted, candidates, tally[candidates[0], 0] if len(candidates) else 1.0


@compiled
def _describe(pool: Rows, tally: Floats, best: float) -> Floats:
    table = np.zeros((3, len(pool)), np.float32)
    for at, item in enumerate(pool):
        if item < len(tally):
            table[0, at] = np.sqrt(min(tally[item, 0] / best, 4))
            table[1, at] = np.sqrt(tally[item, 1])
            table[2, at] = np.log1p(5 * tally[item, 0])
    return table
