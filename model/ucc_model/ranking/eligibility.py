"""Which items a list may hold."""

import numpy as np

from ucc_model.arrays import NO_ROWS, Mask, Rows
from ucc_model.data.histories import Histories
from ucc_model.lists.own_items import bought_by
from ucc_model.ranking.filters import Filters, conditions_of, only
from ucc_model.ranking.profile import KeptOff
from ucc_model.ranking.query import Query
from ucc_model.ranking.selection import without
from ucc_model.ranking.served_items import ServedItems


def passing_filters(
    query: Query, items: ServedItems, filters: Filters, histories: Histories
) -> Mask:
    """By item row: may be in such a list, and passes the filters. It is not to be changed."""
    mask = items.eligible
    if query.among is not None:
        mask = only(items.ids.find(query.among), items.shown)
    elif query.kind == "buy-again":
        mask = items.shown
    elif query.where or query.category or query.kind == "new":
        mask = mask | (items.shown & items.described)
    if query.kind == "buy-again":
        mask = only(bought_by(histories, query.user_id), mask)
    if query.where or query.category:
        mask = mask & filters.matching(conditions_of(query)).mask
    if query.exclude:
        mask = mask.copy()
        mask[items.ids.find(query.exclude)] = False
    return mask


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
