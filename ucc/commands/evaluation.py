"""The live model's lists, as the service would give them, against held-out interactions."""

from dataclasses import dataclass

import numpy as np

from ucc_model.data.history import History, merge
from ucc_model.data.popularity import popularity_groups
from ucc_model.errors import UserError
from ucc_model.ranking.candidates import LIST_LENGTH
from ucc_service.runtime.lists import recommend
from ucc_service.runtime.state import State
from ucc_trainer.evaluation.metrics import Scores, score_lists


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    users: int
    already_known: int
    """Held-out pairs that are in the history too, and so are left out."""


def evaluate(state: State, held_out: History) -> Evaluation:
    """An item that the model has never heard of counts as a miss."""
    held_out = merge([held_out])
    liked, shelf = held_out.liked(), state.shelf
    rows = np.array(
        [shelf.items.rows.get(id_, -2 - at) for at, id_ in enumerate(held_out.item_ids)]
    )
    lists = np.full((len(liked), LIST_LENGTH), -1)
    hits, wanted = np.zeros(lists.shape, bool), np.zeros(len(liked), int)
    for user in range(len(liked)):
        user_id = held_out.user_ids[user]
        new = set(rows[liked[user]].tolist()) - {deed.item for deed in state.users.deeds(user_id)}
        listed = shelf.items.find(entry["item_id"] for entry in recommend(state, user_id))
        lists[user, : len(listed)], wanted[user] = listed, len(new)
        hits[user, : len(listed)] = [row in new for row in listed]
    tested = wanted > 0
    if not tested.any():
        raise UserError(
            "Every liked pair in the file is already in the model's history. Give held-out ones."
        )
    groups = np.zeros(len(shelf.items), int)
    groups[: shelf.trained] = popularity_groups(state.model.degrees)
    scores = score_lists(lists[tested], hits[tested], wanted[tested], groups)
    return Evaluation(scores, int(tested.sum()), len(liked.values) - int(wanted.sum()))
