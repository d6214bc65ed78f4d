"""Learns the map from content to taste, and lends it to trained items that have few users."""

from dataclasses import replace

import numpy as np

from ucc_model.arrays import Floats, Sparse, item_degrees, unit, user_degrees
from ucc_model.bundle.model import Model
from ucc_model.cold.by_content import features
from ucc_model.cold.content_map import USUAL_BLEND, ContentMap
from ucc_model.cold.placement import users_worth
from ucc_model.ranking.index import Index
from ucc_trainer.cold.softmax import fit_softmax

FEW_USERS = 5
"""Content turns the vector of an item that has at most this many."""
TRIED_ONE_IN = 6
MOST_TRIED, MOST_USERS, MOST_LIKED = 800, 1000, 10_000
"""These bound the cost of learning the blend."""
FIRMNESS = 2.0
TASTE_SHARE = 0.5
"""Users' vectors have seen the tried items, so their cosines look better than they will be.
Chosen on a tenth of Online Retail's and MovieLens's items."""


def with_content(model: Model, turns_vectors: bool) -> Model:
    """With the map. `model` has flat indexes, and so has the result."""
    if not len(model.text.weights):
        return model
    model = replace(model, content_map=model.content)
    if not turns_vectors:
        return model
    few = np.flatnonzero(model.degrees <= FEW_USERS)
    predicted, _ = model.content.predict(model.text.by_item()[few])
    directions, vectors = model.directions.vectors.copy(), model.item_vectors.copy()
    directions[few] = unit(users_worth(model.degrees[few])[:, None] * directions[few] + predicted)
    vectors[few] = directions[few] * np.linalg.norm(vectors[few], axis=1, keepdims=True)
    return replace(model, index=Index(vectors), directions=Index(directions))


def with_learnt_blend(model: Model, seed: int) -> Model:
    """Learns how to rank untrained items, by treating some trained ones as if they were."""
    rng, texts = np.random.default_rng(seed), model.text.by_item()
    described = rng.permutation(np.flatnonzero(user_degrees(texts)))
    tried = described[: min(len(described) // TRIED_ONE_IN, MOST_TRIED)]
    rest = np.setdiff1d(np.arange(len(model.item_ids)), tried)
    liked = model.liked.edges(len(model.item_ids))
    wanted, before = liked[:, tried], liked[:, rest]
    users = np.flatnonzero((user_degrees(wanted) > 0) & (user_degrees(before) > 0))
    if not len(users := rng.permutation(users)[:MOST_USERS]):
        return model

    without = ContentMap.fit(texts[rest], model.directions.vectors[rest], model.degrees[rest])
    directions, popularity = without.predict(texts[tried])
    likers = item_degrees(before[users])
    met = np.argsort(-likers, kind="stable")[: min(np.count_nonzero(likers), MOST_LIKED)]
    cosines = (texts[rest[met]] @ texts[tried].T).toarray()
    tastes = model.user_vectors[users] @ unit(directions).T
    table = features(cosines, _as_shares(before[users][:, met]), tastes, popularity)
    gains: Floats = _as_shares(wanted[users]).toarray()
    blend = fit_softmax(table, gains, np.array(USUAL_BLEND), FIRMNESS)
    blend[-1] *= TASTE_SHARE
    return replace(model, content_map=replace(model.content, blend=blend))


def _as_shares(edges: Sparse) -> Sparse:
    degrees = user_degrees(edges)
    edges.data /= np.repeat(degrees, degrees)
    return edges
