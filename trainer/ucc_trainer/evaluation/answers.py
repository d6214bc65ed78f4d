"""Asks a recommender a script's questions, and keeps its lists beside what was wanted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ucc_model.arrays import Rows
from ucc_model.bundle.model import SERVED
from ucc_model.data.popularity import popularity_groups
from ucc_model.ranking.query import LIST_LENGTH, Query
from ucc_model.ranking.recommender import Recommender
from ucc_trainer.evaluation.metrics import Scores, score_lists
from ucc_trainer.evaluation.split import Question, Script

UNKNOWN = -2
"""The row of a wanted item that the recommender has never heard of. No list holds it."""


@dataclass(frozen=True)
class Answer:
    question: Question
    query: Query
    wanted: list[int]
    """Item rows, without those that the query keeps off the list as seen."""
    lists: dict[str, Rows]
    """By method."""
    has_history: bool

    def recall(self, method: str, wanted: list[int] | None = None) -> float:
        listed, wanted = set(self.lists[method].tolist()), wanted or self.wanted
        return sum(row in listed for row in wanted) / len(wanted)


def answer(recommender: Recommender, question: Question, include_seen: bool = False) -> Answer:
    """With the list that the service would give, as the method SERVED."""
    query = Query(question.user_id, question.basket, include_seen=include_seen, now=question.time)
    ids, profile = recommender.items.ids, recommender.profile(query.user_id, now=query.now)
    seen = set() if include_seen else profile.kept_off.rows()
    rows = (ids.rows.get(item_id, UNKNOWN) for item_id in question.wanted)
    listed = ids.find(entry["item_id"] for entry in recommender.recommend(query))
    lists: dict[str, Rows] = {SERVED: np.array(listed, np.int64)}
    wanted = [row for row in rows if row not in seen]
    return Answer(question, query, wanted, lists, bool(len(profile.items)))


def answers(
    recommender: Recommender, script: Script, questions: list[Question]
) -> Iterator[Answer]:
    """To those of some questions that want an item which the list may hold."""
    for question in script.play(recommender, questions):
        if (found := answer(recommender, question)).wanted:
            yield found


def score_answers(recommender: Recommender, found: list[Answer], method: str = SERVED) -> Scores:
    """Items that training never saw count in the coldest group."""
    lists = np.full((len(found), LIST_LENGTH), -1)
    hits = np.zeros(lists.shape, bool)
    for at, each in enumerate(found):
        listed, wanted = each.lists[method], set(each.wanted)
        lists[at, : len(listed)] = listed
        hits[at, : len(listed)] = [row in wanted for row in listed.tolist()]
    groups = np.zeros(len(recommender.items), int)
    groups[: recommender.items.trained] = popularity_groups(recommender.model.degrees)
    return score_lists(lists, hits, np.array([len(each.wanted) for each in found]), groups)
