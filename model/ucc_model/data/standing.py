"""Which events still stand once undos and dislikes have been applied."""

from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import numpy as np

from ucc_model.arrays import Mask, Rows
from ucc_model.data.effects import VOID, Effect, Effects, can_undo, stays_within_order
from ucc_model.data.events import NO_ORDER, Event, Events

_can_undo = lru_cache(4096)(can_undo)


def effects_of(events: Events, effects: Effects) -> Rows:
    """Each entry's `Effect`."""
    return np.array([effects.of(type_) for type_ in events.types], np.int8)[events.type]


def standing_effects(events: Events, effects: Effects) -> Rows:
    """Each entry's `Effect`, with IGNORE for undos and for all that has been taken back."""
    found = effects_of(events, effects)
    # Guests are many people, so one's dislike cannot speak for the others.
    found[(found == Effect.DISLIKE) & events.by_guest] = Effect.IGNORE
    takes_back = (found == Effect.UNDO) | (found == Effect.DISLIKE)
    if not takes_back.any():
        return found
    pairs = events.pair_keys()
    contested = np.flatnonzero(np.isin(pairs, pairs[takes_back]))
    contested = contested[np.lexsort((events.time[contested], pairs[contested]))]
    # Most low ratings are their pair's only event, and need no settling.
    is_new_pair = np.diff(pairs[contested], prepend=-1, append=-1) != 0
    is_alone = is_new_pair[:-1] & is_new_pair[1:]
    alone, contested = contested[is_alone], contested[~is_alone]
    found[alone[found[alone] == Effect.UNDO]] = Effect.IGNORE
    keyed = zip(pairs[contested].tolist(), contested.tolist(), strict=True)
    for _, of_one_pair in groupby(keyed, key=itemgetter(0)):
        entries = [entry for _, entry in of_one_pair]
        found[entries] = settle_pair([events[entry] for entry in entries], found[entries].tolist())
    return found


def is_liked(events: Events, effects: Effects) -> Mask:
    """True for each like that has not been taken back."""
    liked: Mask = standing_effects(events, effects) == Effect.LIKE
    return liked


def settle_pair(events: list[Event], effects: list[Effect]) -> list[Effect]:
    """The standing effects of one user's events on one item, which come oldest first."""
    units_left: dict[int, float] = {}
    dislike = None
    for place, (event, effect) in enumerate(zip(events, effects, strict=True)):
        if effect == Effect.LIKE:
            units_left[place], dislike = event.quantity or 1.0, None
        elif effect == Effect.DISLIKE:
            units_left, dislike = {}, place
        elif effect == Effect.UNDO:
            _undo(event, events, units_left)
    standing = {*units_left, dislike}
    return [
        effect if place in standing or effect == Effect.SEEN else Effect.IGNORE
        for place, effect in enumerate(effects)
    ]


def _undo(undo: Event, events: list[Event], units_left: dict[int, float]) -> None:
    """Take the undo's quantity, or else one whole like, off the latest likes that match it."""
    matching = [place for place in reversed(units_left) if _can_undo(undo.type, events[place].type)]
    same_order = [place for place in matching if events[place].order_id == undo.order_id]
    if undo.type == VOID:
        matching = [] if undo.order_id == NO_ORDER else same_order
    elif undo.order_id != NO_ORDER:
        if stays_within_order(undo.type):
            matching = [place for place in matching if events[place].order_id == NO_ORDER]
        matching = same_order or matching
    owed = undo.quantity
    for place in matching:
        if 0 < owed < units_left[place]:
            units_left[place] -= owed
            return
        owed -= units_left.pop(place)
        if owed <= 0:
            return
