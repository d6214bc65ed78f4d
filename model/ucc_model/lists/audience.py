"""The users whose taste is nearest to an item."""

import time
from itertools import islice

import numpy as np

from ucc_model.arrays import Floats
from ucc_model.cold.by_content import content_direction
from ucc_model.data.effects import Effect
from ucc_model.data.events import GUEST
from ucc_model.ranking.recommender import Recommender
from ucc_model.ranking.stages import top
from ucc_model.ranking.user_vectors import user_vector

LATEST_NEWCOMERS = 1000
"""Of the users that training did not see. Each one's vector is worked out for the request."""


def audience_of(
    recommender: Recommender, item: int, page: slice, include_seen: bool
) -> list[tuple[str, float]]:
    """User ids with their cosines, best first. It is empty if nothing is known of the item."""
    model, items = recommender.model, recommender.items
    if items.has_vector(item):
        direction: Floats | None = items.direction(item)
    else:
        direction = content_direction(model, items, np.array([item]))
    if direction is None:
        return []
    direction = direction.astype(np.float32)
    newcomers = _newcomers(recommender)
    places = {user_id: at for at, user_id in enumerate(newcomers, len(model.user_ids))}
    of_newcomers = np.array([each @ direction for each in newcomers.values()], np.float32)
    scores = np.concatenate([model.user_vectors @ direction, of_newcomers])

    is_wanted = np.ones(len(scores), bool)
    for user_id in _having_seen(recommender, item, include_seen):
        if (place := places.get(user_id, model.users.rows.get(user_id))) is not None:
            is_wanted[place] = False
    best = top(np.flatnonzero(is_wanted), scores[is_wanted], page.stop + recommender.erasures)
    ids = [*model.user_ids, *newcomers]
    still_there = (
        (ids[at], cosine)
        for at, cosine in zip(*(each.tolist() for each in best), strict=True)
        if at >= len(model.user_ids) or recommender.trained_row(ids[at]) is not None
    )
    return list(islice(still_there, page.start, page.stop))


def _having_seen(recommender: Recommender, item: int, only_dislikes: bool) -> list[str]:
    """The users off whose lists the item is kept, for itself or for a variant of it."""
    histories, rows = recommender.histories, np.array([item])
    if recommender.filters.has_variants:
        rows = np.union1d(rows, recommender.filters.variants_of(rows))
    entries = histories.entries[np.concatenate([histories.of_item(row) for row in rows.tolist()])]
    is_kept_off = (entries["effect"] == Effect.DISLIKE) & (entries["item"] == item)
    if not only_dislikes:
        is_kept_off |= np.isin(entries["effect"], [Effect.LIKE, Effect.SEEN])
    now = time.time()
    is_kept_off &= np.minimum(entries["time"], now) + histories.seen_seconds[entries["type"]] > now
    return [histories.users.ids[user] for user in np.unique(entries["user"][is_kept_off]).tolist()]


def _newcomers(recommender: Recommender) -> dict[str, Floats]:
    found = {}
    for user_id in recommender.histories.users.ids[-LATEST_NEWCOMERS:]:
        if user_id != GUEST and recommender.trained_row(user_id) is None:
            profile = recommender.profile(user_id)
            vector = user_vector(recommender.model, None, profile, recommender.items)
            if vector is not None:
                found[user_id] = vector
    return found
