"""What is taken most just now, over several spans of time."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Mask, Rows, with_room
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.data.clock import Likes
from ucc_model.ranking.decayed_counts import DecayedCounts
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal, Training

HALF_LIVES = 30, 100, 300, 1500, 10_000, 70_000
"""In visits. They did as well as hours and days on the replayed logs."""
CANDIDATES = 20, 25, 30, 30, 30, 20
LEADERS, LONGEST_AGE = 200, 10_000


class Trend(Signal):
    name = "trend"
    features = (*(f"over_{visits}" for visits in HALF_LIVES), "age", "idle", "repeat_rate")

    @classmethod
    def suits(cls, training: Training) -> bool:
        return training.has_clock

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._counts = [DecayedCounts(half_life, LEADERS) for half_life in HALF_LIVES]
        self._spans: Rows = np.zeros((0, 4), np.int64)
        """By item: the ticks of its first and latest like, and its numbers of likes and users."""

    def observe(self, likes: Likes) -> None:
        for counts in self._counts:
            counts.observe(likes, len(self.items))
        self._spans = with_room(self._spans, len(self.items))
        _extend_spans(likes.item, likes.tick, likes.is_first, self._spans)

    def propose(self, request: Request) -> Proposal:
        def describe(pool: Rows) -> Floats:
            table = np.empty((len(self.features), len(pool)), np.float32)
            for row, counts in enumerate(self._counts):
                table[row] = counts.log_counts(pool, 0.3)
            _describe_spans(pool, self._spans, self._counts[0].now, table[len(HALF_LIVES) :])
            return table

        if request.is_similar:
            return Proposal(NO_ROWS, describe)
        wanted = zip(self._counts, CANDIDATES, strict=True)
        leading = [counts.best(request.allowed, count) for counts, count in wanted]
        return Proposal(np.concatenate(leading), describe)


@compiled
def _extend_spans(items: Rows, ticks: Rows, is_first: Mask, spans: Rows) -> None:
    for at, item in enumerate(items):
        if is_first[at]:
            spans[item, 1] = ticks[at]
            spans[item, 3] += 1
        if not spans[item, 2]:
            spans[item, 0] = ticks[at]
        spans[item, 2] += 1


@compiled
def _describe_spans(pool: Rows, spans: Rows, now: int, table: Floats) -> None:
    for at, item in enumerate(pool):
        first, latest, likes, users = spans[item] if item < len(spans) else spans[0] * 0
        table[0, at] = np.log1p(np.float32(min(now - first, LONGEST_AGE) / HALF_LIVES[0]))
        table[1, at] = np.log1p(np.float32(min(now - latest, LONGEST_AGE) / HALF_LIVES[0]))
        table[2, at] = np.log(np.float32((likes + 3) / (users + 3)))
