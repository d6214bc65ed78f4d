"""Keeps generation's gain. Left alone, a ranker gives cold items' places back to popular ones."""

import numpy as np

from ucc_model.arrays import Floats, top_columns
from ucc_model.ranking.query import LIST_LENGTH
from ucc_model.ranking.ranker import STUDENT_SCORE, Ranker
from ucc_model.signals.student import IS_COLD
from ucc_trainer.evaluation.split import START
from ucc_trainer.ranking.examples import Example

BONUSES = np.arange(0, 1.55, 0.05)
ALLOWANCE = 0.01
"""The share of overall recall that the bonus may cost."""


def with_cold_bonus(ranker: Ranker, examples: list[Example]) -> Ranker:
    """With the least bonus that gives cold items the recall that they have under the student."""
    examples = [each for each in examples if each.question.kind == START and each.wanted_new]
    if not examples:
        return ranker
    shape = len(examples), max(len(each.hits) for each in examples)
    scores, by_student = np.full((2, *shape), -np.inf, np.float32)
    is_cold, gains = np.zeros((2, *shape), np.float32)
    student_row, cold_row = map(ranker.features.index, (STUDENT_SCORE, IS_COLD))
    for at, example in enumerate(examples):
        table = example.table[:, example.is_new].astype(np.float32)
        span = at, slice(table.shape[1])
        scores[span], by_student[span] = ranker.score(table), table[student_row]
        is_cold[span], gains[span] = (
            table[cold_row],
            example.hits[example.is_new] / example.wanted_new,
        )

    def recalls(by: Floats) -> tuple[float, float]:
        """Overall, and on cold items."""
        best = top_columns(by, LIST_LENGTH)
        found = np.take_along_axis(gains, best, 1)
        return float(found.sum()), float((found * np.take_along_axis(is_cold, best, 1)).sum())

    (unaided, _), (_, owed), chosen = recalls(scores), recalls(by_student), 0.0
    for bonus in BONUSES.tolist():
        overall, cold = recalls(scores + bonus * is_cold)
        if overall < (1 - ALLOWANCE) * unaided:
            break
        chosen = bonus
        if cold >= owed:
            break
    return ranker.with_bonus(IS_COLD, chosen)
