"""A user's vector: the trained one, moved by the items that training did not see them like."""

import numpy as np

from ucc_model.arrays import Floats, Rows
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.ranking.profile import STRENGTH, Profile
from ucc_model.ranking.selection import mean_direction, normalise
from ucc_model.ranking.served_items import ServedItems

# Set by hand, so that one more event always shows in a list.
TRAINED_ITEMS = 8
"""A trained vector counts as at most this many items."""
FRESH_HALF_LIFE = 10.0
"""In items."""


def user_vector(
    model: Model, user: int | None, profile: Profile, items: ServedItems | None
) -> Floats | None:
    """At length one, or None if none of the user's items has a vector.

    With `items`, placed vectors count too. Placing leaves them out, or it would feed on itself.
    """
    nobody = model.liked.values[:0], model.user_vectors[0]
    trained = nobody if user is None else (model.liked[user], model.user_vectors[user])
    directions, rows = model.directions.vectors, profile.items
    total, weights, untrained = _moved(*trained, rows, profile.facts, directions)
    if untrained and items is not None and items.placed:
        for at in np.flatnonzero(rows >= len(directions))[-2 * int(FRESH_HALF_LIFE) :].tolist():
            if (placed := items.placed.get(int(rows[at]))) is not None:
                total += weights[at] * placed
    return total if normalise(total) else None


@compiled
def _moved(
    trained_items: Rows, trained_vector: Floats, liked: Rows, facts: Floats, directions: Floats
) -> tuple[Floats, Floats, int]:
    """The weighted sum, each liked item's weight in it, and how many have no trained vector."""
    weights, still_liked = _fresh_weights(liked, facts[STRENGTH], trained_items)
    total, fresh_weight, untrained = mean_direction(directions, liked, weights), 0.0, 0
    for at, item in enumerate(liked):
        untrained += item >= len(directions)
        fresh_weight += weights[at] * (item < len(directions))
    for column in range(len(total)):
        own = min(still_liked, TRAINED_ITEMS) * trained_vector[column]
        total[column] = fresh_weight * total[column] + own
    return total, weights, untrained


@compiled
def _fresh_weights(liked: Rows, strengths: Floats, trained: Rows) -> tuple[Floats, int]:
    """A weight for each liked item, 0 for those in the sorted `trained`, and how many those are."""
    weights, fresh = np.zeros(len(liked), np.float32), 0
    for at in range(len(liked) - 1, -1, -1):
        place = np.searchsorted(trained, liked[at])
        if place == len(trained) or trained[place] != liked[at]:
            weights[at] = strengths[at] * 0.5 ** (fresh / FRESH_HALF_LIFE)
            fresh += 1
    return weights, len(liked) - fresh
