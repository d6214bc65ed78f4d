"""The items that a user may buy again."""

from functools import lru_cache

import numpy as np

from ucc_model.arrays import Mask, Rows
from ucc_model.data.effects import Effect, step_of
from ucc_model.data.histories import Histories

_step_of = lru_cache(4096)(step_of)


def purchase_types(histories: Histories) -> Mask:
    """By type: is a like that is no view, cart, rating or wish."""
    is_purchase = np.array([_step_of(each) == "purchase" for each in histories.types.ids], bool)
    found: Mask = is_purchase & (histories.type_effects == Effect.LIKE)
    return found


def bought_by(histories: Histories, user_id: str | None) -> Rows:
    """What they bought and kept. Where nobody buys, as with songs, it is all that they like."""
    entries = histories.entries[histories.of_user(user_id or "")]
    entries, purchases = entries[entries["effect"] == Effect.LIKE], purchase_types(histories)
    bought: Rows = (
        entries["item"][purchases[entries["type"]]] if purchases.any() else entries["item"]
    )
    return bought
