"""Left alone, a ranker gives cold and young items' places back to popular ones.

Near its optimum, a bonus for such items costs little overall recall and gains them much.
"""

from dataclasses import dataclass

import numpy as np

from ucc_model.arrays import Floats, top_columns
from ucc_model.ranking.query import LIST_LENGTH
from ucc_model.ranking.ranker import STUDENT_SCORE, Ranker
from ucc_model.signals.repeats import IS_OWN
from ucc_model.signals.student import IS_COLD, IS_UNTRAINED
from ucc_trainer.evaluation.split import START
from ucc_trainer.ranking.examples import Example

COLD_BONUSES, YOUNG_BONUSES = np.arange(0.1, 1.55, 0.1), np.arange(0.1, 0.85, 0.1)
ALLOWANCE, ALLOWANCE_WITHOUT_CLOCK = 0.01, 0.03
"""The share of overall recall that a bonus may cost. A random hold-out overstates that cost,
because it never asks about an item that is yet to find its users."""
PLACES_OWED = 0.75
"""The ranker picks cold items better, so this share of the student's places gives the same recall.
Places are counted because hits on them are too few. Chosen on splits of Yelp2018 and Gowalla."""


@dataclass(frozen=True)
class _Lists:
    """(questions, candidates) tables of the plain lists' new items, padded to one width."""

    scores: Floats
    by_student: Floats
    is_cold: Floats
    is_young: Floats
    gains: Floats

    def judge(self, scores: Floats) -> tuple[float, float]:
        """The lists' summed recall, and how many of their places go to cold items."""
        best = top_columns(scores, LIST_LENGTH)
        gains, cold = (np.take_along_axis(each, best, 1) for each in (self.gains, self.is_cold))
        return float(gains.sum()), float(cold.sum())


def with_bonuses(ranker: Ranker, examples: list[Example], has_clock: bool) -> Ranker:
    """A user's own items get none: they need no finding, and it would upset their order."""
    examples = [each for each in examples if each.question.kind == START and each.wanted_new]
    if not examples:
        return ranker
    lists = _side_by_side(ranker, examples)
    allowance = ALLOWANCE if has_clock else ALLOWANCE_WITHOUT_CLOCK
    ranker = ranker.with_bonus(_cold_bonus(lists, allowance), IS_COLD, unless=IS_OWN)
    return ranker.with_bonus(_young_bonus(lists), IS_UNTRAINED, unless=IS_OWN)


def _cold_bonus(lists: _Lists, allowance: float) -> float:
    """The least that restores cold items' recall under the student."""
    (unaided, cold), (_, owed) = lists.judge(lists.scores), lists.judge(lists.by_student)
    chosen = 0.0
    for bonus in COLD_BONUSES.tolist():
        if cold >= PLACES_OWED * owed:
            break
        overall, cold = lists.judge(lists.scores + bonus * lists.is_cold)
        if overall < (1 - allowance) * unaided:
            break
        chosen = bonus
    return chosen


def _young_bonus(lists: _Lists) -> float:
    """The largest within the allowance, for items that training never saw."""
    unaided, _ = lists.judge(lists.scores)
    for bonus in YOUNG_BONUSES[::-1].tolist() if lists.is_young.any() else ():
        if lists.judge(lists.scores + bonus * lists.is_young)[0] >= (1 - ALLOWANCE) * unaided:
            return float(bonus)
    return 0.0


def _side_by_side(ranker: Ranker, examples: list[Example]) -> _Lists:
    shape = len(examples), max(len(each.hits) for each in examples)
    scores, by_student = np.full((2, *shape), -np.inf, np.float32)
    is_cold, is_young, gains = np.zeros((3, *shape), np.float32)
    rows = [ranker.features.index(name) for name in (STUDENT_SCORE, IS_COLD, IS_UNTRAINED)]
    for at, example in enumerate(examples):
        table = np.ascontiguousarray(example.table[:, example.is_new], np.float32)
        span = at, slice(table.shape[1])
        scores[span] = ranker.score(table)
        by_student[span], is_cold[span], is_young[span] = table[rows]
        gains[span] = example.hits[example.is_new] / example.wanted_new
    return _Lists(scores, by_student, is_cold, is_young, gains)
