"""What the signals share that keep each item's neighbours: a user's items vote for theirs."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from ucc_model.arrays import Arrays, Floats, Mask, Rows
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.data.cooccurrence import Neighbours
from ucc_model.ranking.profile import LONG_WEIGHT, RECENT_WEIGHT
from ucc_model.ranking.selection import best_allowed
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

NEIGHBOURS = 100
MOST_VOTERS, MOST_VOTES = 300, 6000
"""Only a user's latest items vote, and the more they are, the fewer neighbours each votes for."""
LONG, RECENT, LARGEST = range(3)


class NeighbourVotes(Signal):
    features = ("votes", "log_votes", "recent_votes", "log_recent_votes", "largest")
    long_candidates: ClassVar[int] = 30
    recent_candidates: ClassVar[int] = 20

    @classmethod
    @abstractmethod
    def find(cls, training: Training) -> Neighbours:
        """Each item's neighbours."""

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        found = cls.find(training)
        return {"rows": found.rows, "weights": found.weights}

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._table = arrays["rows"], arrays["weights"]
        nearest = arrays["weights"][:, 0]
        self._scale = 1 / float(nearest[nearest > 0].mean()) if nearest.any() else 1.0
        self._tally = np.zeros((items.trained, 4), np.float32)
        self._touched: Rows = np.zeros(0, np.int64)

    def propose(self, request: Request) -> Proposal:
        profile = request.profile
        self._touched, candidates, best = _vote(
            *self._table,
            profile.items,
            profile.facts,
            self._tally,
            self._touched,
            request.allowed,
            # A list of similar items gets only the nearest few.
            5 if request.is_similar else self.long_candidates,
            0 if request.is_similar else self.recent_candidates,
        )
        return Proposal(candidates, lambda pool: _describe(pool, self._tally, best, self._scale))


@compiled
def _vote(
    rows: Rows,
    weights: Floats,
    liked: Rows,
    facts: Floats,
    tally: Floats,
    touched_before: Rows,
    allowed: Mask,
    long_count: int,
    recent_count: int,
) -> tuple[Rows, Rows, Floats]:
    """Fills `tally`. Returns its rows in use, the candidates, and the best two tallies."""
    long_weights, recent_weights = facts[LONG_WEIGHT], facts[RECENT_WEIGHT]
    for row in touched_before:
        tally[row, LONG] = tally[row, RECENT] = tally[row, LARGEST] = 0
    first = max(0, len(liked) - MOST_VOTERS)
    touched, count = np.empty((len(liked) - first) * rows.shape[1] + 1, np.int64), 0
    for at in range(first, len(liked)):
        item = liked[at]
        if item >= len(rows):
            continue
        depth = rows.shape[1] if recent_weights[at] else MOST_VOTES // (len(liked) - first)
        for place in range(min(depth, rows.shape[1])):
            row, weight = rows[item, place], weights[item, place]
            if weight <= 0:
                break
            touched[count] = row
            count += tally[row, LARGEST] == 0
            tally[row, LONG] += weight * long_weights[at]
            tally[row, RECENT] += weight * recent_weights[at]
            tally[row, LARGEST] = max(tally[row, LARGEST], weight)
    voted, votes = touched[:count], np.empty((2, count), np.float32)
    for at, row in enumerate(voted):
        votes[LONG, at], votes[RECENT, at] = tally[row, LONG], tally[row, RECENT]
    by_long = best_allowed(voted, votes[LONG], allowed, long_count, 0.0)
    by_recent = best_allowed(voted, votes[RECENT], allowed, max(recent_count, 1), 0.0)
    best = np.full(2, 1e-9, np.float32)
    if len(by_long):
        best[LONG] = tally[by_long[0], LONG]
    if len(by_recent):
        best[RECENT] = tally[by_recent[0], RECENT]
    return voted, np.concatenate((by_long, by_recent[:recent_count])), best


@compiled
def _describe(pool: Rows, tally: Floats, best: Floats, scale: float) -> Floats:
    table = np.zeros((5, len(pool)), np.float32)
    for at, item in enumerate(pool):
        if item >= len(tally) or not tally[item, LARGEST]:
            continue
        table[0, at] = np.sqrt(min(tally[item, LONG] / best[LONG], 4))
        table[1, at] = np.log(np.float32(1 + scale * tally[item, LONG]))
        table[2, at] = np.sqrt(min(tally[item, RECENT] / best[RECENT], 4))
        table[3, at] = np.log(np.float32(1 + scale * tally[item, RECENT]))
        table[4, at] = np.sqrt(scale * tally[item, LARGEST])
    return table
