"""The one ranking function, behind every route, the export and `ucc evaluate`."""

from collections.abc import Iterator, Set
from itertools import islice
from math import ceil, inf
from operator import itemgetter
from typing import TypeAlias

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.ranking.retrievers import Order
from ucc_model.ranking.served_items import Shelf

Ranked: TypeAlias = list[tuple[float, int]]
"""(score, item row), best first."""

NEW_ITEM_SHARE = 0.25


def rank(
    shelf: Shelf,
    order: Order,
    k: int,
    excluded: Set[int],
    within: Mask | None = None,
    returning: Set[int] = frozenset(),
) -> Ranked:
    """Exactly min(k, eligible) distinct items.

    Args:
        excluded: Seen items, and those that the request rules out.
        within: By item row, the items of the wanted categories.
        returning: Trained items that `order.best` left out as known, but which may be shown.
    """
    trained = _best_trained(
        shelf, order, k, excluded | returning if returning else excluded, within
    )
    bar = trained[-1][0] if len(trained) == k else -inf
    others = _placed_above(shelf, order, bar, excluded, within)
    if returning:
        rows = np.fromiter(returning, np.int64)
        scores = order.score(rows, shelf.model.item_vectors[rows])
        others += _passing(rows, scores, shelf.as_trained, within)
    if not others:
        return trained
    ranked = sorted(trained + others, key=itemgetter(0), reverse=True)
    cap = ceil(NEW_ITEM_SHARE * k)
    return ranked[:k] if len(others) <= cap else _cap_new_items(ranked, shelf.young, cap, k)


def _best_trained(
    shelf: Shelf, order: Order, k: int, excluded: Set[int], within: Mask | None
) -> Ranked:
    rows, scores = order.best()
    hits = _passing(rows, scores, shelf.as_trained, within)
    ranked = list(islice((hit for hit in hits if hit[1] not in excluded), k))
    if len(ranked) < k:
        allowed = shelf.as_trained & (True if within is None else within[: shelf.trained])
        allowed[rows] = False
        allowed[[row for row in excluded if row < shelf.trained]] = False
        rows, scores = order.among(allowed, k - len(ranked))
        ranked += zip(scores.tolist(), rows.tolist(), strict=True)
    return ranked


def _placed_above(
    shelf: Shelf, order: Order, bar: float, excluded: Set[int], within: Mask | None
) -> Ranked:
    rows = shelf.placed_rows
    if not len(rows):
        return []
    scores = order.score(rows, shelf.placed_vectors)
    above = (scores > bar).nonzero()[0]
    if not len(above):
        return []
    hits = _passing(rows[above], scores[above], shelf.shown, within)
    return [hit for hit in hits if hit[1] not in excluded]


def _passing(
    rows: Rows, scores: Floats, shown: Mask, within: Mask | None
) -> Iterator[tuple[float, int]]:
    kept = shown[rows] if within is None else shown[rows] & within[rows]
    return zip(scores[kept].tolist(), rows[kept].tolist(), strict=True)


def _cap_new_items(ranked: Ranked, young: Set[int], cap: int, k: int) -> Ranked:
    """Keep new items to their share of the list, unless nothing else can fill it."""
    new = [place for place, (_, row) in enumerate(ranked) if row in young]
    allowed = max(cap, k - (len(ranked) - len(new)))
    dropped = set(new[allowed:])
    return [hit for place, hit in enumerate(ranked) if place not in dropped][:k]
