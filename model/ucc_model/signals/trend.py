"""What is taken most just now, over several spans of time."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Mask, Rows, with_room
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled, compiled_for_long_runs
from ucc_model.data.clock import Likes
from ucc_model.ranking.decayed_counts import DecayedCounts
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

HALF_LIVES = 30, 100, 300, 1500, 10_000, 70_000
"""In visits. They did as well as hours and days on the replayed logs."""
REPEAT_HALF_LIVES = 400, 3000, 40_000
"""For counts in which a user's repeats count too. They show when a staple is on offer."""
CANDIDATES = 20, 25, 30, 30, 30, 20
LEADERS = 1500
"""Enough that a filter which keeps a twentieth of the items seldom uses them up."""
LONGEST_AGE, SMALLEST_COUNT = 10_000, 0.3
REPEATS_PER_USER = 8
"""At most this many likes count for each of an item's users, so that a bot's repeats do not."""


class Trend(Signal):
    name = "trend"
    features = (
        *(f"over_{visits}" for visits in HALF_LIVES),
        *(f"with_repeats_over_{visits}" for visits in REPEAT_HALF_LIVES),
        *("age", "idle", "repeat_rate"),
    )

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.has_clock

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._counts = DecayedCounts(HALF_LIVES, LEADERS)
        self._with_repeats = DecayedCounts(REPEAT_HALF_LIVES, 1)
        self._spans: Rows = np.zeros((0, 4), np.int64)
        """By item: the ticks of its first and latest like, and its numbers of likes and users."""

    def observe(self, likes: Likes) -> None:
        self._counts.observe(likes, len(self.items), may_lead=self.items.have_earned)
        self._with_repeats.observe(likes.with_repeats(), len(self.items))
        self._spans = with_room(self._spans, len(self.items))
        _extend_spans(likes.item, likes.tick, likes.is_first, self._spans)

    def propose(self, request: Request) -> Proposal:
        def describe(pool: Rows) -> Floats:
            counts = self._counts.counts(pool), self._with_repeats.counts(pool)
            table: Floats = np.log(_describe(pool, *counts, self._spans, self._counts.now))
            return table

        if request.is_similar or request.has_pool:
            return Proposal(NO_ROWS, describe)
        return Proposal(self._counts.best(request.allowed, request.few, CANDIDATES), describe)


@compiled_for_long_runs
def _extend_spans(items: Rows, ticks: Rows, is_first: Mask, spans: Rows) -> None:
    for at, item in enumerate(items):
        if is_first[at]:
            spans[item, 1] = ticks[at]
            spans[item, 3] += 1
        if not spans[item, 2]:
            spans[item, 0] = ticks[at]
        spans[item, 2] += 1


@compiled
def _describe(pool: Rows, counts: Floats, with_repeats: Floats, spans: Rows, now: int) -> Floats:
    """The features before their logarithm, which NumPy takes faster."""
    table = np.empty((len(counts) + len(with_repeats) + 3, len(pool)), np.float32)
    never = np.zeros(4, np.int64)
    for at, item in enumerate(pool):
        for span in range(len(counts)):
            table[span, at] = counts[span, at] + SMALLEST_COUNT
        most = REPEATS_PER_USER * counts[-1, at]
        for span in range(len(with_repeats)):
            table[len(counts) + span, at] = min(with_repeats[span, at], most) + SMALLEST_COUNT
        first, latest, likes, users = spans[item] if item < len(spans) else never
        table[-3, at] = 1 + min(now - first, LONGEST_AGE) / HALF_LIVES[0]
        table[-2, at] = 1 + min(now - latest, LONGEST_AGE) / HALF_LIVES[0]
        table[-1, at] = min((likes + 3) / (users + 3), REPEATS_PER_USER)
    return table
