"""Ranks items that training never saw among themselves, for lists that reach past the others."""

import numpy as np

from ucc_model.arrays import Floats, Rows, Sparse, unit
from ucc_model.bundle.model import Model
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Request

# These bound what one list costs.
MOST_READ, LATEST_ITEMS = 2000, 300
# Chosen on a tenth of Online Retail's and MovieLens's items. The higher the power, the more only
# near twins count. Below its floor, a mean of cosines says nothing.
POWERS_AND_FLOORS = (1, 1e-3), (3, 1e-5), (6, 1e-5)


def features(
    cosines: Floats, shares: "Sparse | Floats", tastes: Floats, popularity: Floats
) -> Floats:
    """(users, items, 5). Some shops' users want more of a kind, and others' a near twin.

    Args:
        cosines: (liked items, items), of their contents.
        shares: (users, liked items), with rows that sum to one.
        tastes: (users, items), each user's cosine with each item's direction.
        popularity: (items,), the logarithm that the content predicts.
    """
    alike = np.maximum(cosines, 0)
    likeness = [np.log(shares @ alike**power + floor) for power, floor in POWERS_AND_FLOORS]
    return np.stack([*likeness, np.broadcast_to(popularity, tastes.shape), tastes], axis=-1)


def score_untrained(model: Model, items: ServedItems, rows: Rows, request: Request) -> Floats:
    """Past the `MOST_READ` that are placed nearest, only the placed direction counts."""
    vector = np.zeros(model.user_vectors.shape[1]) if request.vector is None else request.vector
    is_placed = np.array([row in items.placed for row in rows.tolist()], bool)
    scores = np.zeros(len(rows), np.float32)
    scores[is_placed] = [items.placed[row] @ vector for row in rows[is_placed].tolist()]
    if not (len(rows) and len(model.content.terms)):
        return scores

    read, liked = np.argsort(-scores, kind="stable")[:MOST_READ], request.profile.items
    texts, liked_texts = items.terms.of(rows[read]), items.terms.of(liked[-LATEST_ITEMS:])
    directions, popularity = model.content.predict(texts)
    tastes = np.where(is_placed[read], scores[read], unit(directions) @ vector)
    cosines = (liked_texts @ texts.T).toarray()
    shares = np.ones((1, len(cosines))) / max(len(cosines), 1)
    table = features(cosines, shares, tastes[None], popularity * (not request.is_similar))
    blended = table[0] @ model.content.blend
    scores[read] = blended - blended.min() + 1  # and so above every cosine
    return scores


def content_direction(model: Model, items: ServedItems, rows: Rows) -> Floats | None:
    """The mean direction that some items' content predicts, if it predicts one."""
    total = model.content.predict(items.terms.of(rows))[0].sum(axis=0)
    return unit(total) if total.any() else None
