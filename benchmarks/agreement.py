"""The share of each kind of list that brute force gives too."""

from dataclasses import replace

import numpy as np

from ucc_model.bundle.model import StoredLists
from ucc_model.ranking.index import Index
from ucc_model.ranking.query import Query
from ucc_service.home import Home
from ucc_service.runtime.state import live_bundles, load_state
from ucc_service.store.store import Store

REQUESTS = 300


def by_brute_force(model):
    """With flat indexes of the items, and no lists made ahead."""
    flat = {"index": Index(model.item_vectors), "directions": Index(model.directions.vectors)}
    return replace(model, lists=StoredLists(), **flat)


def agreements(home, users, items, rng):
    users = rng.sample(users, REQUESTS)
    queries = {
        "A user": [Query(user) for user in users],
        "A category": [Query(user, category=["0"]) for user in users],
        "Basket": [Query(basket=rng.sample(items, 3)) for _ in users],
        "Similar items": [Query(similar_to=item) for item in rng.sample(items, REQUESTS)],
    }
    with Store(Home(home)) as store:
        model, data = live_bundles(Home(home), store)
        states = [load_state(store, each, data) for each in (model, by_brute_force(model))]

    def share(query):
        ours, wanted = (
            {entry["item_id"] for entry in state.recommender.recommend(query)} for state in states
        )
        return len(ours & wanted) / len(wanted)

    return {kind: np.mean(list(map(share, some))) for kind, some in queries.items()}
