"""What moves a user's vector from the trained one: their latest items, and the crowd."""

import numpy as np

from ucc_model.arrays import Floats, Lists, unit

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


def lean_to_crowd(users: Floats, liked: Lists, crowd: float) -> Floats:
    """Unit user vectors, turned towards the average user: the fewer their items, the further."""
    if not crowd:
        return users
    weights = (crowd / np.diff(liked.offsets)).astype(np.float32)
    return unit(users + weights[:, None] * unit(users.mean(axis=0)))


def fold_in(trained: Floats | None, trained_events: int, fresh_items: Floats) -> Floats:
    """A unit vector from a user's trained one, if any, and later items' vectors, oldest first."""
    ages = np.arange(len(fresh_items), dtype=np.float32)[::-1]
    vector: Floats = 0.5 ** (ages / FRESH_HALF_LIFE) @ unit(fresh_items)
    if trained is not None:
        vector += min(trained_events, SETTLED_EVENTS) * trained
    return unit(vector)
