"""Lists for a user, a basket or an item, from a state."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import TypedDict

import numpy as np

from ucc_model.arrays import unit
from ucc_model.ranking.candidates import LIST_LENGTH
from ucc_model.ranking.recommender import rank
from ucc_model.ranking.retrievers import Likeness, Order, Popularity, Taste
from ucc_model.signals.user_vectors import fold_in
from ucc_service.runtime.state import State
from ucc_service.runtime.users import liked_rows


class Entry(TypedDict):
    item_id: str
    score: float
    source: str


@dataclass(frozen=True, slots=True)
class Filters:
    k: int = LIST_LENGTH
    exclude: Sequence[str] = ()
    category: Sequence[str] = ()
    include_seen: bool = False


NO_FILTERS = Filters()


def recommend(
    state: State, user_id: str | None, filters: Filters = NO_FILTERS, basket: Sequence[str] = ()
) -> list[Entry]:
    users, shelf = state.users, state.shelf
    row = users.trained_row(user_id) if user_id else None
    settled, deeds = users.past(user_id, row) if user_id else ([], [])
    if row is not None and settled and not deeds and not basket:
        known = settled * filters.include_seen
        return _entries(state, _trained_taste(state, row), filters, set(settled), known)

    chosen = list(dict.fromkeys(shelf.items.find(basket)))
    trained = [] if row is None else state.model.liked[row].tolist()
    learnt = {*trained, *chosen}
    fresh = [item for item in liked_rows(deeds) if item not in learnt] + chosen
    fresh = [item for item in fresh if shelf.has_vector(item)]
    order: Order
    if fresh:
        known = settled + [deed.item for deed in deeds] + chosen
        order = _moved_taste(state, row, trained, fresh, known)
    elif row is not None:
        order, known = _trained_taste(state, row), users.known_in_training(row)
    else:
        order, known = Popularity(state.model), []
    seen = users.seen(deeds, time.time()).union(settled, chosen)
    return _entries(state, order, filters, seen, known)


def similar(state: State, item_id: str, filters: Filters = NO_FILTERS) -> list[Entry] | None:
    """None for an item never heard of. One with no vector yet gets the popular list."""
    if (row := state.shelf.items.rows.get(item_id)) is None:
        return None
    order: Order = Popularity(state.model)
    if state.shelf.has_vector(row):
        order = Likeness(state.model, unit(state.shelf.vector(row)), state.shelf.lengths)
    return _entries(state, order, Filters(filters.k, filters.exclude, filters.category), {row}, [])


def _trained_taste(state: State, row: int) -> Taste:
    model = state.model
    rows, scores = model.candidates.rows[row], model.candidates.scores[row]
    if scores[-1] == -inf:
        rows, scores = rows[scores > -inf], scores[scores > -inf]
    return Taste(model, model.user_vectors[row], (rows, scores))


def _moved_taste(
    state: State, row: int | None, trained: list[int], fresh: list[int], known: list[int]
) -> Taste:
    model, shelf = state.model, state.shelf
    start = None if row is None else model.user_vectors[row]
    vector = fold_in(start, len(trained), np.array([shelf.vector(item) for item in fresh]))
    liked = np.array(trained + [item for item in fresh if item < shelf.trained], np.int64)
    return Taste(model, vector, model.scorer.candidates(vector, np.array(known), liked))


def _entries(
    state: State, order: Order, filters: Filters, seen: set[int], known: list[int]
) -> list[Entry]:
    """`known` items are those that the order's candidates leave out."""
    shelf = state.shelf
    excluded = set() if filters.include_seen else seen
    excluded.update(shelf.items.find(filters.exclude))
    within = state.items.within(filters.category) if filters.category else None
    returning = {row for row in known if row not in excluded and row < shelf.trained}
    ids, young, source = shelf.items.ids, shelf.young, order.source
    return [
        {"item_id": ids[row], "score": score, "source": "new" if row in young else source}
        for score, row in rank(shelf, order, filters.k, excluded, within, returning)
    ]
