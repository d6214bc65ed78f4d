"""Counts time in visits, and decides how much each like counts for everyone else's lists.

Such a clock needs no wall time, so nights, an old export and a wrong timestamp do no harm.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import NO_ROWS, Floats, Mask, Rows, with_room
from ucc_model.compiled import compiled_for_long_runs
from ucc_model.data.visits import VISIT_GAP_SECONDS

# The next four bound what one user can do to trends. They are set by reasoning, not tuned.
VISITS_BETWEEN = 5
"""A user moves the clock again only after this many other visits, so a bot cannot race it."""
FULL_WEIGHT_LIKES = 50
"""The n-th like of a larger visit weighs this over n."""
VISITS_BETWEEN_REPEATS = 50
"""Where repeats count, a user's next like of an item does so only after this many visits."""
REMEMBERED_PAIRS = 2**20
"""A user counts once for an item, for as long as a hash table of this size holds the pair."""

_VISITOR = np.dtype([("time", "f8"), ("began", "i4"), ("likes", "i4"), ("order", "i8")])
_PAIR = np.dtype([("key", "i8"), ("weight", "f4"), ("tick", "i4")])


class Likes(NamedTuple):
    """Likes in the order in which they arrived, as a signal takes them in."""

    user: Rows
    """Rows of `Histories.users`. All guests share one."""
    item: Rows
    tick: Rows
    """The clock at each."""
    weight: Floats
    """What it adds to its item's popularity: 0 if the user has liked it before."""
    is_first: Mask
    """The user had not liked the item before."""
    follows: Mask
    """The same person made the user's previous like. False where a guest's visit begins."""
    is_spaced: Mask
    """It is the user's first like of the item for a while."""
    trained_user: Rows = NO_ROWS
    """The user's row in the model, or -1. The recommender fills it in."""

    def with_repeats(self) -> "Likes":
        """With a weight of one for each, unless it follows closely on the same user's last."""
        return self._replace(weight=self.is_spaced.astype(float))


class Clock:
    def __init__(self) -> None:
        self.now = 0
        self._visitors = np.zeros(0, _VISITOR)
        self._pairs = np.zeros(REMEMBERED_PAIRS, _PAIR)
        self._log_gaps = np.zeros(2)

    def usual_gap(self) -> float:
        """How many visits usually pass between two of the same user's: the geometric mean."""
        total, count = self._log_gaps
        return float(np.exp(total / count)) if count else 100.0

    def count(self, events: NDArray[Any], strengths: Floats, guest: int) -> Likes:
        """Advance over some likes.

        Args:
            events: Entries of `Histories`, with user, item, time and order.
            strengths: The weight of each one's type.
            guest: The row that guests share, or -1.
        """
        self._visitors = with_room(self._visitors, int(events["user"].max(initial=0)) + 1)
        likes = Likes(
            events["user"].astype(np.int64),
            events["item"].astype(np.int64),
            np.empty(len(events), np.int64),
            np.empty(len(events), np.float64),
            np.empty(len(events), bool),
            np.empty(len(events), bool),
            np.empty(len(events), bool),
        )
        self.now = _count(
            events,
            strengths,
            guest,
            self.now,
            self._visitors,
            self._pairs,
            self._log_gaps,
            *likes[2:7],
        )
        return likes


@compiled_for_long_runs
def _count(
    events: NDArray[Any],
    strengths: Floats,
    guest: int,
    now: int,
    visitors: NDArray[Any],
    pairs: NDArray[Any],
    log_gaps: Floats,
    ticks: Rows,
    weights: Floats,
    is_first: Mask,
    follows: Mask,
    is_spaced: Mask,
) -> int:
    """Fills the last five arrays, and returns the new time."""
    for at in range(len(events)):
        event = events[at]
        visitor, gap = visitors[event.user], abs(event.time - visitors[event.user].time)
        if event.user == guest:
            begins = visitor.likes == 0 or gap > 0 or event.order != visitor.order
        else:
            returns = gap > VISIT_GAP_SECONDS and now - visitor.began >= VISITS_BETWEEN
            begins = visitor.likes == 0 or returns
            if returns and visitor.likes:
                log_gaps[0] += np.log(now - visitor.began)
                log_gaps[1] += 1
        if begins:
            now += 1
            visitor.began, visitor.likes = now, 0
        visitor.time, visitor.order = event.time, event.order

        person = -visitor.began if event.user == guest else event.user + 1
        key = np.int64(person) * 2**32 + event.item
        pair = pairs[(key * 0x1E3779B97F4A7C15 >> 32) % REMEMBERED_PAIRS]  # Fibonacci hashing
        is_first[at] = pair.key != key
        if is_first[at]:
            pair.key, pair.weight = key, 0.0
        is_spaced[at] = is_first[at] or now - pair.tick >= VISITS_BETWEEN_REPEATS
        if is_spaced[at]:
            pair.tick = now
        visitor.likes += 1
        weight = np.float32(strengths[at] * min(1.0, FULL_WEIGHT_LIKES / visitor.likes))
        weights[at] = max(0.0, weight - pair.weight)  # a purchase still adds to a view
        pair.weight = max(pair.weight, weight)
        ticks[at], follows[at] = now, not (begins and event.user == guest)
    return now
