"""A user's vector: the trained one, moved by the items that training did not see them like."""

import numpy as np

from ucc_model.arrays import Floats, Rows, unit
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.ranking.profile import STRENGTH, Profile
from ucc_model.ranking.selection import mean_direction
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
    trained = model.liked.values[:0] if user is None else model.liked[user]
    weights, still_liked = _fresh_weights(profile.items, profile.facts[STRENGTH], trained)
    if user is not None and still_liked == len(profile.items) > 0:
        unmoved: Floats = model.user_vectors[user]
        return unmoved
    rows, directions = profile.items, model.directions.vectors
    total = mean_direction(directions, rows, weights) * weights[rows < len(directions)].sum()
    if user is not None:
        total += min(still_liked, TRAINED_ITEMS) * model.user_vectors[user]
    if items is not None and items.placed:
        for at in np.flatnonzero(rows >= len(directions))[-2 * int(FRESH_HALF_LIFE) :].tolist():
            if (placed := items.placed.get(int(rows[at]))) is not None:
                total += weights[at] * placed
    return unit(total) if total.any() else None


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
