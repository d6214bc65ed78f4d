"""The stages after a list's own: trained items by the student alone, and then all the others."""

from functools import partial

import numpy as np

from ucc_model.arrays import NO_ROWS, Mask
from ucc_model.bundle.model import Model
from ucc_model.cold.by_content import score_untrained
from ucc_model.ranking.selection import inner_products
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Request
from ucc_model.ranking.stages import Scored, Stage, by_score, in_order, shortlist

NEAREST = 40


def nearest_items(model: Model, request: Request) -> Stage:
    """The first few that `fallbacks` would give, found by the index and not by a scan."""

    def find() -> Scored:
        if request.vector is None:
            return NO_ROWS, np.zeros(0, np.float32)
        index = model.directions if request.is_similar else model.index
        rows = request.nearest(index, request.vector, NEAREST)
        return in_order(rows, inner_products(index.vectors, rows, request.vector))

    return shortlist(find)


def fallbacks(model: Model, items: ServedItems, request: Request) -> list[Stage]:
    untrained = by_score(lambda rows: score_untrained(model, items, rows, request))
    return [partial(_trained, model, request), untrained]


def _trained(model: Model, request: Request, left: Mask, count: int) -> Scored:
    if request.vector is None:
        rows = model.by_popularity[left[model.by_popularity]][:count]
        return rows, model.popularity[rows]
    index = model.directions if request.is_similar else model.index
    return index.search_among(request.vector, count, left[: len(index.vectors)])
