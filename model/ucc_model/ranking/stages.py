"""A ranking of all items, in stages. A later stage is only worked out if a list reaches it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.ranking.selection import first_scored

Scored: TypeAlias = tuple[Rows, Floats]
"""Item rows and their scores, best first."""
Stage: TypeAlias = Callable[[Mask, int], Scored]
"""Gives its best items among a mask, up to a count. The count has no effect on their order."""


class Ranked(NamedTuple):
    rows: list[int]
    scores: list[float]


def best_of(stages: Sequence[Stage], left: Mask, count: int) -> Ranked:
    """A later stage's scores are lowered as far as keeps the list in order."""
    ranked = Ranked([], [])
    for stage in stages:
        rows, scores = stage(left, count - len(ranked.rows))
        if ranked.scores and len(scores) and scores[0] > ranked.scores[-1]:
            scores = np.minimum(scores - scores[0] + ranked.scores[-1], ranked.scores[-1])
        ranked.rows.extend(rows.tolist())
        ranked.scores.extend(scores.tolist())
        if len(ranked.rows) == count or len(rows) == np.count_nonzero(left):
            break
        if len(rows):
            left = left.copy()
            left[rows] = False
    return ranked


def in_order(rows: Rows, scores: Floats) -> Scored:
    order = np.argsort(-scores, kind="stable")
    return rows[order], scores[order]


def shortlist(find: Callable[[], Scored]) -> Stage:
    """A stage of the few items that `find` gives. It is called at most once."""
    found: list[Scored] = []

    def stage(left: Mask, count: int) -> Scored:
        if not found:
            found.append(find())
        return first_scored(*found[0], left, count)

    return stage


def by_score(score: Callable[[Rows], Floats]) -> Stage:
    """A stage of all items that are left. Of equal ones, the earlier row comes first."""

    def stage(left: Mask, count: int) -> Scored:
        rows = np.flatnonzero(left)
        return top(rows, score(rows), count)

    return stage


def top(rows: Rows, scores: Floats, count: int) -> Scored:
    if count < len(rows):
        contenders = scores >= np.partition(scores, -count)[-count]
        rows, scores = rows[contenders], scores[contenders]
    rows, scores = in_order(rows, scores)
    return rows[:count], scores[:count]
