"""The live model's lists, as the service would give them, against held-out events."""

from dataclasses import dataclass

import numpy as np

from ucc_model.data.events import Events, merge
from ucc_model.errors import UserError
from ucc_service.runtime.state import State
from ucc_trainer.evaluation.answers import answers, score_answers
from ucc_trainer.evaluation.metrics import Scores
from ucc_trainer.evaluation.split import REPLAY, START, by_user, replay_of

MOST_VISITS = 50_000
LATER_SHARE = 0.99
"""Held-out events follow the history if their middle one is later than this share of it."""


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    protocol: str
    lists: int
    users: int
    already_known: int
    """Held-out pairs that count as seen already, and so are left out."""


def evaluate(state: State, held_out: Events) -> Evaluation:
    """Events that follow the history are replayed into `state`. Others are asked for by user.

    An item that the model has never heard of counts as a miss.
    """
    held_out, history, effects = merge([held_out]), state.data.events, state.histories.effects
    if held_out.has_times and np.median(held_out.time) > np.quantile(history.time, LATER_SHARE):
        script, protocol = (
            replay_of(held_out, effects, np.random.default_rng(0), MOST_VISITS),
            REPLAY,
        )
    else:
        script, protocol = by_user(held_out, effects), "one list for each user"
    questions = [each for each in script.questions if each.kind == START]
    if not (found := list(answers(state.recommender, script, questions))):
        raise UserError(
            "Every liked pair in the file is already in the model's history. Give held-out ones."
        )
    return Evaluation(
        score_answers(state.recommender, found),
        protocol,
        lists=len(found),
        users=len({each.question.user_id for each in found}),
        already_known=sum(len(q.wanted) for q in questions) - sum(len(a.wanted) for a in found),
    )
