"""The share of each kind of list that brute force gives too."""

from dataclasses import replace

import numpy as np
from ucc_model.ranking.candidates import Candidates
from ucc_service.runtime.lists import Filters, recommend, similar

from ucc_model.arrays import Lists
from ucc_model.ranking.index import Index
from ucc_service.home import Home
from ucc_service.runtime.state import live_bundles, load_state
from ucc_service.store.store import Store

REQUESTS = 300


def by_brute_force(model, users):
    """With flat indexes, and with these users' cached candidates made again."""
    scorer = replace(model.scorer, index=Index(model.item_vectors))
    history, rows = model.data.history, np.array(model.data.users.find(users))
    known = Lists(np.array(history.offsets), history.item)
    exact = scorer.candidates_for(model.user_vectors, known, model.liked, rows)
    candidates = Candidates(model.candidates.rows.copy(), model.candidates.scores.copy())
    candidates.rows[rows], candidates.scores[rows] = exact.rows, exact.scores
    directions = Index(model.directions.vectors)
    return replace(model, scorer=scorer, directions=directions, candidates=candidates)


def agreements(home, users, active, items, rng):
    """`active` users have fresh events, and `users` have none."""
    users, active = (rng.sample(each, REQUESTS) for each in (users, active))
    requests = {
        "Plain": [(recommend, user) for user in users],
        "A category": [(recommend, user, Filters(category=["0"])) for user in users],
        "Basket": [(recommend, None, Filters(), rng.sample(items, 3)) for _ in users],
        "Similar items": [(similar, item) for item in rng.sample(items, REQUESTS)],
        "Fresh event": [(recommend, user) for user in active],
    }
    with Store(Home(home)) as store:
        model, data = live_bundles(Home(home), store)
        served, exact = (
            load_state(store, each, data) for each in (model, by_brute_force(model, users))
        )

    def share(function, *arguments):
        ours, wanted = (
            {entry["item_id"] for entry in function(state, *arguments)} for state in (served, exact)
        )
        return len(ours & wanted) / len(wanted)

    return {kind: np.mean([share(*each) for each in some]) for kind, some in requests.items()}
