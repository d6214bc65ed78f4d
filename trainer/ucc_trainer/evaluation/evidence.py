"""What the report says of a model: its lists beside simple ones, by situation, age and signal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ucc_model.arrays import Floats, Rows
from ucc_model.bundle.model import SERVED
from ucc_model.ranking.query import LIST_LENGTH
from ucc_model.ranking.ranker import STUDENT_SCORE
from ucc_model.ranking.recommender import Pool, Recommender
from ucc_model.signals.repeats import OWN_ITEMS
from ucc_model.signals.trend import HALF_LIVES
from ucc_trainer.evaluation.answers import Answer, answer, score_answers
from ucc_trainer.evaluation.metrics import Scores
from ucc_trainer.evaluation.split import BASKET, REPLAY, START, Question, Script

PERIODS = 4
WITHOUT = "without "
# A simple list is the pool in the order of one feature. Of several, the one that does best counts.
SIMPLE_LISTS = {
    "popularity": ["popularity"],
    "trending": [f"trend.over_{visits}" for visits in HALF_LIVES],
    "item neighbours": ["neighbours.log_votes", "neighbours.log_recent_votes"],
    "own items": [OWN_ITEMS],
    "student": [STUDENT_SCORE],
}


@dataclass(frozen=True)
class Comparison:
    questions: int
    recall: dict[str, float]
    """By method."""


@dataclass(frozen=True)
class Evidence:
    protocol: str = ""
    questions: int = 0
    scores: dict[str, Scores] = field(default_factory=dict)
    """Of plain lists, by method. Empty if there was no validation."""
    situations: dict[str, Comparison] = field(default_factory=dict)
    decay: dict[str, Comparison] = field(default_factory=dict)
    """By how long after the cut the lists were asked for."""
    signals: dict[str, float] = field(default_factory=dict)
    """By signal, the recall that is lost when the ranker is blind to its features."""


def gather_evidence(
    recommender: Recommender, script: Script, questions: list[Question]
) -> Evidence:
    """`questions` are those that the recommender's ranker has not learnt from."""
    plain: list[Answer] = []
    baskets: list[Answer] = []
    repeats: list[Answer] = []
    for question in script.play(recommender, questions):
        (plain if question.kind == START else baskets).extend(_compared(recommender, question))
        if question.kind == START and script.protocol == REPLAY:
            repeats.extend(_compared(recommender, question, include_seen=True))
    if not plain:
        return Evidence()

    def young(each: Answer) -> list[int]:
        return [row for row in each.wanted if not 0 <= row < recommender.items.trained]

    situations = {
        "known users": _compare([each for each in plain if each.has_history]),
        "first visits": _compare([each for each in plain if not each.has_history]),
        "baskets": _compare([each for each in baskets if each.question.kind == BASKET]),
        "repeats": _compare(repeats),
        "young items": _compare([each for each in plain if young(each)], young),
    }
    served = _recall(plain, SERVED)
    return Evidence(
        script.protocol,
        len(plain),
        {
            name: score_answers(recommender, plain, method)
            for name, method in _best_methods(plain).items()
            if name != "own items"
        },
        {name: each for name, each in situations.items() if each.questions}
        if script.protocol == REPLAY
        else {},
        _decay(plain) if script.protocol == REPLAY else {},
        {
            method.removeprefix(WITHOUT): served - _recall(plain, method)
            for method in plain[0].lists
            if method.startswith(WITHOUT)
        },
    )


def _compared(
    recommender: Recommender, question: Question, include_seen: bool = False
) -> Iterator[Answer]:
    """The answer, if anything is wanted, with the simple lists beside the served one."""
    found = answer(recommender, question, include_seen)
    if not found.wanted:
        return
    pool, features = recommender.pool(found.query), recommender.features
    popular = recommender.model.by_popularity[: LIST_LENGTH + len(pool.liked)]
    kept_off = set() if include_seen else set(pool.liked.tolist())
    found.lists["popularity"] = np.array([r for r in popular if r not in kept_off][:LIST_LENGTH])
    tie_break = 1e-5 * pool.table[features.index("student.log_popularity")]
    for feature in {name for names in SIMPLE_LISTS.values() for name in names} & set(features):
        found.lists[feature] = _best(pool, pool.table[features.index(feature)] + tie_break)
    if question.kind == START and not include_seen and len(recommender.model.ranker.signals) > 1:
        means = pool.table.sum(axis=1, keepdims=True) / max(len(pool.rows), 1)
        for signal in recommender.model.ranker.signals:
            is_blind = np.array([[name.startswith(f"{signal}.")] for name in features])
            blind = pool._replace(table=np.where(is_blind, means, pool.table))
            found.lists[WITHOUT + signal] = _best(pool, recommender.score(blind))
    yield found


def _best(pool: Pool, scores: Floats) -> Rows:
    return pool.rows[np.argsort(-scores, kind="stable")[:LIST_LENGTH]]


def _recall(
    found: list[Answer], method: str, wanted: Callable[[Answer], list[int]] | None = None
) -> float:
    return float(np.mean([each.recall(method, wanted(each) if wanted else None) for each in found]))


def _best_methods(
    found: list[Answer], wanted: Callable[[Answer], list[int]] | None = None
) -> dict[str, str]:
    """For each simple list that there is, and the served one, its key in `Answer.lists`."""
    best = {}
    for name, methods in (SIMPLE_LISTS | {SERVED: [SERVED]}).items():
        if present := [method for method in methods if found and method in found[0].lists]:
            best[name] = max(present, key=lambda method: _recall(found, method, wanted))
    return best


def _compare(
    found: list[Answer], wanted: Callable[[Answer], list[int]] | None = None
) -> Comparison:
    methods = _best_methods(found, wanted)
    return Comparison(len(found), {name: _recall(found, methods[name], wanted) for name in methods})


def _decay(plain: list[Answer]) -> dict[str, Comparison]:
    """In parts with equal numbers of questions, named by when their middle one was asked."""
    began, periods = plain[0].question.time or 0.0, {}
    for part in np.array_split(np.arange(len(plain)), min(PERIODS, len(plain))):
        hours = ((plain[part[len(part) // 2]].question.time or 0.0) - began) / 3600
        name = f"{hours:.1f} hours" if hours < 48 else f"{hours / 24:.1f} days"
        periods[name] = _compare([plain[at] for at in part])
    return periods
