"""The live model's lists, as the service would give them, against held-out events."""

from dataclasses import dataclass, replace

import numpy as np

from ucc_model.data.events import GUEST, Events, merge
from ucc_model.errors import UserError
from ucc_model.ranking.recommender import Recommender
from ucc_service.runtime.state import State
from ucc_trainer.evaluation.answers import answers, score_answers
from ucc_trainer.evaluation.metrics import Scores
from ucc_trainer.evaluation.split import REPLAY, START, Script, by_user, replay_of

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
    """An item that the model has never heard of counts as a miss."""
    recommender, script, protocol = _choose_protocol(state, merge([held_out]))
    questions = [each for each in script.questions if each.kind == START]
    if not (found := list(answers(recommender, script, questions))):
        raise UserError(
            "Every liked pair in the file is already in the model's history. Give held-out ones."
        )
    return Evaluation(
        score_answers(recommender, found),
        protocol,
        lists=len(found),
        users=len({each.question.user_id for each in found}),
        already_known=sum(len(q.wanted) for q in questions) - sum(len(a.wanted) for a in found),
    )


def _choose_protocol(state: State, held_out: Events) -> tuple[Recommender, Script, str]:
    """Whom to ask, what, and the protocol's name. It follows from when the events happened."""
    history, effects = state.data.events, state.histories.effects
    if held_out.has_times and np.median(held_out.time) > np.quantile(history.time, LATER_SHARE):
        script = replay_of(held_out, effects, np.random.default_rng(0), MOST_VISITS)
        return state.recommender, script, REPLAY
    script = by_user(held_out, effects)
    if state.model.has_clock and held_out.has_times:
        timed = _on_each_users_return(script, history, held_out)
        if timed is not None:
            return (
                state.recommender.before_any_event(),
                timed,
                "each user's list, as of their return",
            )
    return state.recommender, script, "one list for each user"


def _on_each_users_return(script: Script, history: Events, held_out: Events) -> Script | None:
    """Plays the history, and asks for each user just before their first held-out event.

    Today's trends would say nothing of that moment. None unless it follows their history.
    """
    returned, left = np.full(len(held_out.user_ids), np.inf), np.zeros(len(history.user_ids))
    np.minimum.at(returned, held_out.user, held_out.time)
    np.maximum.at(left, history.user, history.time)
    returns = dict(zip(held_out.user_ids, returned.tolist(), strict=True))
    follows = [
        returns[user] >= at
        for user, at in zip(history.user_ids, left, strict=True)
        if user in returns
    ]
    if sum(follows) < LATER_SHARE * len(follows):
        return None
    questions = []
    for question in sorted(script.questions, key=lambda each: returns[each.user_id or GUEST]):
        time = returns[question.user_id or GUEST]
        after = int(history.time.searchsorted(time, "right"))
        questions.append(replace(question, time=time, after=after))
    return Script(script.protocol, questions, history)
