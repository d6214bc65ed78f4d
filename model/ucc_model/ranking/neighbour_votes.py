"""What the signals share that keep each item's neighbours: a user's items vote for theirs."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Mask, Rows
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
        self._slots = np.zeros(items.trained, np.uint16)
        """By item, its column in the latest tally. Column 0 stands for all that got no vote."""
        self._voted = NO_ROWS

    def propose(self, request: Request) -> Proposal:
        profile = request.profile
        self._voted, tally, candidates, best = _vote(
            *self._table,
            profile.items,
            profile.facts,
            self._slots,
            self._voted,
            request.allowed,
            # A list of similar items gets only the nearest few.
            5 if request.is_similar else self.long_candidates,
            0 if request.is_similar else self.recent_candidates,
        )
        return Proposal(
            candidates, lambda pool: _describe(pool, self._slots, tally, best, self._scale)
        )


@compiled
def _vote(
    rows: Rows,
    weights: Floats,
    liked: Rows,
    facts: Floats,
    slots: NDArray[np.uint16],
    voted_before: Rows,
    allowed: Mask,
    long_count: int,
    recent_count: int,
) -> tuple[Rows, Floats, Rows, Floats]:
    """The items that got votes, their tally, the candidates, and the best two tallies."""
    for row in voted_before:
        slots[row] = 0
    voted, tally = _tally(rows, weights, liked[-MOST_VOTERS:], facts[:, -MOST_VOTERS:], slots)
    by_long = best_allowed(voted, tally[LONG][1:], allowed, long_count, 0.0)
    by_recent = best_allowed(voted, tally[RECENT][1:], allowed, max(recent_count, 1), 0.0)
    best = np.full(2, 1e-9, np.float32)
    if len(by_long):
        best[LONG] = tally[LONG, slots[by_long[0]]]
    if len(by_recent):
        best[RECENT] = tally[RECENT, slots[by_recent[0]]]
    return voted, tally, np.concatenate((by_long, by_recent[:recent_count])), best


@compiled
def _tally(
    rows: Rows, weights: Floats, voters: Rows, facts: Floats, slots: NDArray[np.uint16]
) -> tuple[Rows, Floats]:
    """A column for each item that gets a vote, so that the tally stays in the processor's cache."""
    depths, fair_share = np.zeros(len(voters), np.int64), MOST_VOTES // max(len(voters), 1)
    for at, item in enumerate(voters):
        if item < len(rows):
            depth = rows.shape[1] if facts[RECENT_WEIGHT, at] else min(fair_share, rows.shape[1])
            for place in range(depth):
                depths[at] += weights[item, place] > 0
    voted, count = np.empty(depths.sum() + 1, np.int64), 0
    tally = np.zeros((3, len(voted)), np.float32)
    for at, item in enumerate(voters):
        long, recent = facts[LONG_WEIGHT, at], facts[RECENT_WEIGHT, at]
        for place in range(depths[at]):
            row, weight = np.uint32(rows[item, place]), weights[item, place]
            is_new = slots[row] == 0
            voted[count] = row
            count += is_new
            slot = slots[row] = np.uint16(slots[row] + is_new * count)
            tally[LONG, slot] += weight * long
            tally[RECENT, slot] += weight * recent
            tally[LARGEST, slot] = max(tally[LARGEST, slot], weight)
    return voted[:count], tally


@compiled
def _describe(
    pool: Rows, slots: NDArray[np.uint16], tally: Floats, best: Floats, scale: float
) -> Floats:
    table = np.zeros((5, len(pool)), np.float32)
    for at, item in enumerate(pool):
        if item >= len(slots) or not slots[item]:
            continue
        slot = slots[item]
        table[0, at] = np.sqrt(min(tally[LONG, slot] / best[LONG], 4))
        table[1, at] = np.log(np.float32(1 + scale * tally[LONG, slot]))
        table[2, at] = np.sqrt(min(tally[RECENT, slot] / best[RECENT], 4))
        table[3, at] = np.log(np.float32(1 + scale * tally[RECENT, slot]))
        table[4, at] = np.sqrt(scale * tally[LARGEST, slot])
    return table
