"""Counts the trained users whose plain top 20 holds an item.

An item gets there by a place that its audience is given, or on its own: the ranker may list it,
and in a small catalogue it fills lists that would be short.
"""

import asyncio
from collections import Counter

import numpy as np

from ucc_model.arrays import Floats, Rows, top_columns
from ucc_model.cold.exposure import SPACING
from ucc_model.ranking.query import LIST_LENGTH, Query
from ucc_service.runtime.live import in_turns
from ucc_service.runtime.state import State

# These bound the cost. Past them, the count is scaled up from a sample.
MEMBERS_ASKED, LISTS_ASKED = 500, 500


async def count_reaches(state: State, item_ids: list[str]) -> Counter[str]:
    model, items = state.model, state.items
    rows = [row for row in items.ids.find(item_ids) if items.eligible[row]]
    contenders = state.recommender.exposure.contenders().only(rows)
    audiences = await asyncio.to_thread(
        dict, contenders.members(model.user_vectors, model.readiness)
    )
    places: dict[int, list[int]] = {}

    def has_place(user: int, row: int) -> bool:
        if user not in places:
            places[user] = _places_of(state, user)
        return row in places[user]

    reaches = np.zeros(len(items))
    asked = ((row, *each) for row in audiences for each in _sample(audiences[row], MEMBERS_ASKED))
    async for row, user, stands_for in in_turns(asked):
        reaches[row] += stands_for * has_place(user, row)

    wanted = set(rows)
    async for user, stands_for in in_turns(await _who_may_get_them_anyway(state, rows)):
        for row in wanted & _listed(state, user):
            reaches[row] += stands_for * (not has_place(user, row))
    return Counter({items.ids.ids[row]: round(reaches[row]) for row in rows})


def _listed(state: State, user: int) -> set[int]:
    entries = state.recommender.recommend(Query(state.model.user_ids[user]))
    return set(state.items.ids.find(entry["item_id"] for entry in entries))


def _places_of(state: State, user: int) -> list[int]:
    """The items that a user's plain top 20 gives a place to."""
    model, recommender = state.model, state.recommender
    if recommender.trained_row(model.user_ids[user]) is None:
        return []
    rows = recommender.exposure.contenders().for_user(user, model.user_vectors, model.readiness)
    if recommender.filters.has_variants:  # which keep each other out
        return list(_listed(state, user).intersection(rows))
    kept_off = recommender.profile(model.user_ids[user]).kept_off.rows()
    unseen = [row for row in rows if state.items.eligible[row] and row not in kept_off]
    return unseen[: LIST_LENGTH // SPACING]


async def _who_may_get_them_anyway(state: State, rows: list[int]) -> list[tuple[int, float]]:
    """Users whose lists must be made to know, each with how many they stand for."""
    model, items = state.model, state.items
    # Twice the length, as they have seen more than training saw them like.
    unseen = np.count_nonzero(items.rankable) - np.diff(model.liked.offsets)
    ranked = [row for row in rows if items.rankable[row]]
    users = np.flatnonzero((unseen < 2 * LIST_LENGTH) | bool(ranked))
    if len(users) <= 2 * LISTS_ASKED or not ranked:
        return _sample(users, 2 * LISTS_ASKED) if rows else []
    # Most of a rare item's lists are those of its nearest users, whom a sample would miss.
    directions = [items.direction(row) for row in ranked[:LISTS_ASKED] if items.has_vector(row)]
    nearest = await asyncio.to_thread(_nearest, model.user_vectors, directions)
    return _sample(nearest, LISTS_ASKED) + _sample(np.setdiff1d(users, nearest), LISTS_ASKED)


def _nearest(users: Floats, directions: list[Floats]) -> Rows:
    each = LISTS_ASKED // max(len(directions), 1)
    found = [top_columns((users @ direction)[None], each)[0] for direction in directions]
    return np.unique(np.array(found, np.int64))


def _sample(users: Rows, most: int) -> list[tuple[int, float]]:
    """Each with how many of `users` they stand for."""
    chosen = users if len(users) <= most else np.random.default_rng(0).choice(users, most, False)
    return [(user, len(users) / len(chosen)) for user in chosen.tolist()]
