"""What the latest users of an item took just before and after it. It knows new items at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import Arrays, Floats, Mask, Rows, with_room
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled, compiled_for_long_runs
from ucc_model.data.clock import Likes
from ucc_model.ranking.profile import RECENT_WEIGHT
from ucc_model.ranking.selection import best_allowed
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

# These bound memory and the cost of a list.
KEPT_LIKES = 2**19
LATEST_ITEMS, USERS_PER_ITEM, STEPS = 8, 60, 6
CANDIDATES = 30
AFTER, BEFORE, LATELY = range(3)
LATELY_HALF_LIFE = 1000
"""In visits."""

# Likes are numbered from 1, and like n is at n % KEPT_LIKES of a ring. 0 is no like.
_LIKE = np.dtype(
    [("item", "i4"), ("tick", "i4"), ("items_previous", "i8"), ("before", "i8"), ("after", "i8")]
)


class Covisits(Signal):
    name = "covisits"
    features = ("after", "before", "lately", "log_votes")

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.has_clock

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._ring, self._latest = np.zeros(KEPT_LIKES, _LIKE), 0
        self._users_latest = self._items_latest = self._touched = np.zeros(0, np.int64)
        self._tally: Floats = np.zeros((0, 4), np.float32)

    def observe(self, likes: Likes) -> None:
        self._users_latest = with_room(self._users_latest, int(likes.user.max(initial=0)) + 1)
        self._items_latest = with_room(self._items_latest, len(self.items))
        self._tally = with_room(self._tally, len(self.items))
        links = self._ring, self._users_latest, self._items_latest
        self._latest = _append(*likes[:3], likes.is_first, likes.follows, *links, self._latest)

    def propose(self, request: Request) -> Proposal:
        self._touched, candidates = _vote(
            request.profile.items,
            request.profile.facts[RECENT_WEIGHT],
            self._ring,
            self._latest,
            self._items_latest,
            self._tally,
            self._touched,
            request.allowed,
            0 if request.is_similar or request.has_pool else CANDIDATES,
        )
        return Proposal(candidates, lambda pool: _describe(pool, self._tally))


@compiled_for_long_runs
def _append(
    users: Rows,
    items: Rows,
    ticks: Rows,
    is_first: Mask,
    follows: Mask,
    ring: NDArray[Any],
    users_latest: Rows,
    items_latest: Rows,
    latest: int,
) -> int:
    """Only a user's first like of an item is kept. Returns the latest like's number."""
    for at in range(len(users)):
        if is_first[at]:
            latest += 1
            like, before = ring[latest % KEPT_LIKES], users_latest[users[at]] * follows[at]
            like.item, like.tick, like.before, like.after = items[at], ticks[at], before, 0
            like.items_previous = items_latest[items[at]]
            if before > max(0, latest - KEPT_LIKES):
                ring[before % KEPT_LIKES].after = latest
            users_latest[users[at]] = items_latest[items[at]] = latest
    return latest


@compiled
def _vote(
    liked: Rows,
    weights: Floats,
    ring: NDArray[Any],
    latest: int,
    items_latest: Rows,
    tally: Floats,
    touched_before: Rows,
    allowed: Mask,
    wanted: int,
) -> tuple[Rows, Rows]:
    """Fills `tally`, and returns its rows in use and the candidates."""
    for row in touched_before:
        tally[row, AFTER] = tally[row, BEFORE] = tally[row, LATELY] = 0
    touched, count = np.empty(LATEST_ITEMS * USERS_PER_ITEM * 2 * STEPS + 1, np.int64), 0
    gone, now = max(0, latest - KEPT_LIKES), ring[latest % KEPT_LIKES].tick
    numbers, shares = _latest_likes(liked, weights, ring, gone, items_latest)
    lately = np.empty(len(numbers), np.float32)
    for at, number in enumerate(numbers):
        lately[at] = np.exp2((ring[number % KEPT_LIKES].tick - now) / LATELY_HALF_LIFE)
    for side in (AFTER, BEFORE):
        reached = numbers.copy()
        for step in range(STEPS):
            # All users take a step together, so that their waits for memory overlap.
            for at, number in enumerate(reached):
                like = ring[number % KEPT_LIKES]
                reached[at] = 0 if number <= gone else like.after if side == AFTER else like.before
            for at, number in enumerate(reached):
                if number > gone:
                    item, vote = ring[number % KEPT_LIKES].item, shares[at] / (1 + step / 2)
                    touched[count] = item
                    count += tally[item, AFTER] + tally[item, BEFORE] == 0
                    tally[item, side] += vote
                    tally[item, LATELY] += vote * lately[at]
    voted, votes = touched[:count], np.empty(count, np.float32)
    for at, item in enumerate(voted):
        votes[at] = tally[item, AFTER] + 0.5 * tally[item, BEFORE] + tally[item, LATELY]
    return voted, best_allowed(voted, votes, allowed, wanted, 0.0)


@compiled
def _latest_likes(
    liked: Rows, weights: Floats, ring: NDArray[Any], gone: int, items_latest: Rows
) -> tuple[Rows, Floats]:
    """The numbers of the latest likes of the user's latest items, and each one's share of a vote.

    An item that weighs less is followed to fewer of its users.
    """
    numbers, count = np.empty(LATEST_ITEMS * USERS_PER_ITEM, np.int64), 0
    shares = np.empty(len(numbers), np.float32)
    for behind in range(min(len(liked), LATEST_ITEMS)):
        item, weight, first = liked[-1 - behind], weights[-1 - behind], count
        number = items_latest[item] if weight and item < len(items_latest) else 0
        while number > gone and count - first < USERS_PER_ITEM / (1 + behind / 3):
            numbers[count], count = number, count + 1
            number = ring[number % KEPT_LIKES].items_previous
        for at in range(first, count):
            shares[at] = weight / (count - first + 5)
    return numbers[:count], shares[:count]


@compiled
def _describe(pool: Rows, tally: Floats) -> Floats:
    table = np.zeros((4, len(pool)), np.float32)
    for at, item in enumerate(pool):
        if item < len(tally) and tally[item, AFTER] + tally[item, BEFORE]:
            for side in (AFTER, BEFORE, LATELY):
                table[side, at] = np.sqrt(tally[item, side])
            table[3, at] = np.log1p(100 * (tally[item, AFTER] + tally[item, BEFORE]))
    return table
