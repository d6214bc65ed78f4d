"""Learns how much each type of like says of a user's taste: a purchase, say, against a view."""

import numpy as np

from ucc_model.arrays import unit
from ucc_model.bundle.model import Model
from ucc_model.data.ids import Vocabulary
from ucc_trainer.evaluation.split import START, Question
from ucc_trainer.graph import Graph

LIGHTEST, HEAVIEST = 0.1, 5.0
PRIOR_LIKES = 200
"""A type with few likes stays near the average, as if it had this many average ones too."""
MOST_LIKES = 200_000


def learn_type_weights(model: Model, graph: Graph, questions: list[Question]) -> dict[str, float]:
    """By type, how well its items point to what their users liked next. The average like has 1."""
    likes = graph.likes
    if len(np.unique(likes.type)) < 2:
        return {}
    directions = model.directions.vectors
    # Without the crowd's direction, or popular items would seem to predict everything.
    directions = unit(directions - np.average(directions, axis=0, weights=model.degrees))
    users, items = Vocabulary(likes.user_ids), Vocabulary(model.item_ids)
    wanted = np.zeros((len(users), directions.shape[1]), np.float32)
    for question in questions:
        if question.kind == START and question.user_id in users.rows and question.user_id:
            wanted[users.rows[question.user_id]] += directions[items.find(question.wanted)].sum(0)

    rows = graph.item_rows[likes.item]
    judged = np.flatnonzero((np.abs(wanted).sum(axis=1) > 0)[likes.user] & (rows >= 0))[
        -MOST_LIKES:
    ]
    cosines = np.vecdot(directions[rows[judged]], unit(wanted)[likes.user[judged]])
    if not len(judged) or (average := float(cosines.mean())) <= 0:
        return {}
    counts = np.bincount(likes.type[judged])
    means = (np.bincount(likes.type[judged], cosines) + PRIOR_LIKES * average) / (
        counts + PRIOR_LIKES
    )
    weights = np.clip(means / average, LIGHTEST, HEAVIEST)
    return {likes.types[type_]: round(float(weights[type_]), 3) for type_ in counts.nonzero()[0]}
