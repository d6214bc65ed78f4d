"""Which items a list may hold."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ucc_model.arrays import NO_ROWS, Mask, Rows
from ucc_model.data.histories import Histories
from ucc_model.lists.buy_again import bought_by
from ucc_model.ranking.filters import CACHED_FILTERS, Filters, conditions_of
from ucc_model.ranking.profile import KeptOff
from ucc_model.ranking.query import Query
from ucc_model.ranking.selection import only, without
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.syntax import Condition

WIDE_FILTER = 0.4
"""A filter that keeps this share of the items leaves enough of an unfiltered search's hits."""


class Filtered(NamedTuple):
    """The items that pass a query's filters, whoever asks. It is not to be changed."""

    mask: Mask
    few: Rows | None = None
    """For a narrow filter, rows in order that include all its rankable items."""


class Eligibility:
    def __init__(self, items: ServedItems, filters: Filters, histories: Histories) -> None:
        self._items, self._filters, self._histories = items, filters, histories
        self._cached = lru_cache(CACHED_FILTERS)(self._on_offer)

    def of(self, query: Query) -> Filtered:
        """Raises `QueryError` for a condition that the catalogue cannot answer."""
        items = self._items
        conditions = conditions_of(query) if query.where or query.category else ()
        if query.among is not None or query.kind == "buy-again":
            filtered = self._named(query, conditions)
        else:
            with_described = bool(conditions) or query.kind == "new"
            versions = items.masks_version, *map(self._filters.version, conditions)
            filtered = self._cached(conditions, with_described, versions)
        if not query.exclude:
            return filtered
        excluded = np.array(items.ids.find(query.exclude), np.int64)
        return Filtered(without(filtered.mask, (excluded,)), filtered.few)

    def _named(self, query: Query, conditions: tuple[Condition, ...]) -> Filtered:
        """Among the given ids, or the user's purchases, or both."""
        mask = self._items.shown
        if conditions:
            mask = mask & self._filters.matching(conditions)
        if query.among is not None:
            mask, rows = only(np.array(self._items.ids.find(query.among), np.int64), mask)
        if query.kind == "buy-again":
            mask, rows = only(bought_by(self._histories, query.user_id), mask)
        return Filtered(mask, rows)

    def _on_offer(
        self, conditions: tuple[Condition, ...], with_described: bool, _versions: object
    ) -> Filtered:
        items = self._items
        mask = items.eligible
        if with_described:
            mask = mask | (items.shown & items.described)
        if conditions:
            mask = mask & self._filters.matching(conditions)
        rankable = mask & items.rankable
        is_narrow = np.count_nonzero(rankable[: items.trained]) < WIDE_FILTER * items.trained
        return Filtered(mask, np.flatnonzero(rankable) if is_narrow else None)


def less_what_is_had(
    mask: Mask, query: Query, basket: Rows, kept_off: KeptOff, filters: Filters | None
) -> Mask:
    """A new mask, without the basket and what is seen or disliked.

    With `filters`, the variants of what is seen or in the basket are left out too.
    """
    seen = NO_ROWS if query.include_seen or query.kind == "buy-again" else kept_off.seen
    rest = without(mask, (basket, seen, kept_off.disliked))
    if filters and filters.has_variants and query.among is None:
        rest[filters.variants_of(np.concatenate([basket, seen]))] = False
    return rest
