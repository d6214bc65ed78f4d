"""How a user's latest items move their vector, in training and between trainings."""

import numpy as np

from model.arrays import Floats, Lists, unit

# A trained vector counts as at most this many events, so that one more always shows.
SETTLED_EVENTS = 8
FRESH_HALF_LIFE = 10.0


def lean_to_recent(
    users: Floats, items: Floats, liked: Lists, recency: float, half_life: float
) -> Floats:
    """Unit user vectors, each turned towards that user's latest items by `recency`."""
    if not (recency and half_life):
        return unit(users)
    owners = liked.owners()
    ages = liked.offsets[owners + 1] - 1 - np.arange(len(owners))
    recent = liked.edges(len(items), weights=0.5 ** (ages / half_life))
    return unit(unit(users) + recency * unit(recent @ unit(items)))


def fold_in(trained: Floats | None, trained_events: int, fresh_items: Floats) -> Floats:
    """A unit vector from a user's trained one, if any, and later items' vectors, oldest first."""
    ages = np.arange(len(fresh_items), dtype=np.float32)[::-1]
    vector: Floats = 0.5 ** (ages / FRESH_HALF_LIFE) @ unit(fresh_items)
    if trained is not None:
        vector += min(trained_events, SETTLED_EVENTS) * trained
    return unit(vector)
