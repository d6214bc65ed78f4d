"""A vector for each item that training never saw, from the users who have taken it since."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Mask, Rows, with_room
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled, compiled_for_long_runs
from ucc_model.data.clock import Likes
from ucc_model.ranking.profile import LONG_WEIGHT, RECENT_WEIGHT
from ucc_model.ranking.selection import dot, mean_direction
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

CROWD_USERS, PRIOR_USERS = 2000, 5
"""A vector is the mean of its users' and of this many empty ones, so a few say little."""


class YoungVectors(Signal):
    name = "young_vectors"
    features = ("by_taste", "by_young_items", "by_recent_young_items")

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.has_clock

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._crowd = np.zeros(model.user_vectors.shape[1], np.float32)
        """The mean of those who lately took young items. It tells no item from another."""
        self._vectors: Floats = np.zeros((0, len(self._crowd)), np.float32)
        self._users: Rows = np.zeros(1, np.int64)
        """How many have gone into the crowd, and then into each vector."""

    def observe(self, likes: Likes) -> None:
        young = len(self.items) - self.items.trained
        self._vectors = with_room(self._vectors, young)
        self._users = with_room(self._users, 1 + young)
        rows, users = likes.item - self.items.trained, self.model.user_vectors
        _add(
            rows, likes.trained_user, likes.is_first, users, self._crowd, self._vectors, self._users
        )

    def propose(self, request: Request) -> Proposal:
        profile = request.profile
        vector = self._crowd if request.vector is None else request.vector
        asker = vector - self._crowd, profile.items - self.items.trained, profile.facts
        return Proposal(
            NO_ROWS, lambda pool: _describe(pool - self.items.trained, self._vectors, *asker)
        )


@compiled
def _describe(pool: Rows, vectors: Floats, taste: Floats, liked: Rows, facts: Floats) -> Floats:
    """`pool` and `liked` are rows of `vectors`, and negative for trained items."""
    long = mean_direction(vectors, liked, facts[LONG_WEIGHT])
    recent = mean_direction(vectors, liked, facts[RECENT_WEIGHT])
    table = np.zeros((3, len(pool)), np.float32)
    for at, row in enumerate(pool):
        if 0 <= row < len(vectors):
            for feature, other in enumerate((taste, long, recent)):
                table[feature, at] = dot(vectors[row], other)
    return table


@compiled_for_long_runs
def _add(
    rows: Rows,
    users: Rows,
    is_first: Mask,
    user_vectors: Floats,
    crowd: Floats,
    vectors: Floats,
    counts: Rows,
) -> None:
    for at, row in enumerate(rows):
        if row >= 0 and users[at] >= 0 and is_first[at]:
            counts[0] += 1
            counts[1 + row] += 1
            for column, value in enumerate(user_vectors[users[at]]):
                crowd[column] += (value - crowd[column]) / min(counts[0], CROWD_USERS)
                step = value - crowd[column] - vectors[row, column]
                vectors[row, column] += step / (counts[1 + row] + PRIOR_USERS)
