"""The user's own items, with how often and how lately they took each, and how active they are."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Arrays, Floats, Rows, with_room
from ucc_model.bundle.model import Model
from ucc_model.compiled import compiled
from ucc_model.ranking.profile import (
    AGE,
    FIRST_AGE,
    FIRST_VISITS_AGO,
    IN_LATEST_VISITS,
    LATELY,
    OVER_TIME,
    STRENGTH,
    VISITS,
    VISITS_AGO,
)
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Proposal, Request, Signal

CANDIDATES = 80
OWN_ITEMS = "repeats.over_time"
IS_OWN = "repeats.is_own"


class Repeats(Signal):
    name = "repeats"
    features = (
        *("is_own", "strength", "visits", "lately", "over_time", "age", "interval", "share"),
        *("visits_ago", "visit_rate", "in_latest_visits"),
        # The same for the whole pool. They tell the ranker which signals to trust.
        *("user_items", "user_age", "visit_size", "in_visit", "user_visits", "is_trained_user"),
        "user_all_visits",
    )

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        super().__init__(arrays, model, items)
        self._places: Rows = np.zeros(0, np.int64)

    def propose(self, request: Request) -> Proposal:
        profile = request.profile
        own = NO_ROWS if request.has_pool else request.repeatable.nonzero()[0]
        if len(own) > CANDIDATES:
            own = own[np.argsort(-profile.facts[OVER_TIME, own], kind="stable")[:CANDIDATES]]
        self._places = with_room(self._places, len(self.items))
        user = profile.items, profile.facts, profile.visit_size, request.user is not None
        return Proposal(profile.items[own], lambda pool: _describe(pool, *user, self._places))


@compiled
def _describe(
    pool: Rows, liked: Rows, facts: Floats, visit_size: int, is_trained: bool, places: Rows
) -> Floats:
    """`places` is all zeros, before and after."""
    table = np.zeros((18, len(pool)), np.float32)
    if not len(liked):
        return table
    most = facts[OVER_TIME].max()
    for at, item in enumerate(liked):
        places[item] = at + 1
    for at, item in enumerate(pool):
        if places[item]:
            own = facts[:, places[item] - 1]
            table[0, at], table[1, at] = 1, own[STRENGTH]
            table[2, at], table[3, at] = np.log(own[VISITS]), np.log1p(own[LATELY])
            table[4, at], table[5, at] = np.log1p(own[OVER_TIME]), np.log1p(10 * own[AGE])
            table[6, at] = np.log1p(10 * (own[FIRST_AGE] - own[AGE]) / max(own[VISITS] - 1, 1))
            table[7, at] = own[OVER_TIME] / max(most, 1e-9)
            table[8, at] = np.log1p(own[VISITS_AGO])
            table[9, at] = np.log(own[VISITS] / (own[FIRST_VISITS_AGO] + 3))
            table[10, at] = np.log1p(3 * own[IN_LATEST_VISITS])
    for item in liked:
        places[item] = 0
    age = facts[AGE, -1]
    table[11], table[12] = np.log1p(len(liked)), np.log1p(100 * age)
    table[13], table[14] = np.log1p(visit_size), np.exp(-50 * age)
    table[15], table[16] = np.log(facts[VISITS].max()), is_trained
    table[17] = np.log1p(facts[FIRST_VISITS_AGO].max())
    return table
