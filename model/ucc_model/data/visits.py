"""A visit is one user's events with no long gap between them. A guest's order is one too."""

import numpy as np

from ucc_model.arrays import Floats, Rows
from ucc_model.data.events import NO_ORDER, Events

VISIT_GAP_SECONDS = 1800
"""The usual end of a session in web analytics."""


def visit_numbers(events: Events) -> Rows:
    """Each entry's visit. Visits are numbered from 0, in the order in which they end."""
    visitor = np.where(events.by_guest, len(events.user_ids) + events.order, events.user)
    order = np.lexsort((events.time, visitor))
    # Guests with no order number can only be told apart by their times.
    longest_gap = np.where(events.by_guest[order], 0, VISIT_GAP_SECONDS)
    gaps = np.diff(events.time[order], prepend=0)
    starts = (np.diff(visitor[order], prepend=-1) != 0) | (gaps > longest_gap)
    by_visitor = np.cumsum(starts) - 1
    ends: Floats = events.time[order][np.roll(starts, -1)]
    numbers = np.empty(len(events), np.int64)
    numbers[order] = np.argsort(np.argsort(ends, kind="stable"))[by_visitor]
    return numbers


def basket_numbers(events: Events) -> Rows:
    """Each entry's order or else, where there are times, its visit. -1 if it has neither."""
    no_order = events.order_ids.index(NO_ORDER) if NO_ORDER in events.order_ids else -1
    visits = len(events.order_ids) + visit_numbers(events) if events.has_times else -1
    return np.where(events.order != no_order, events.order, np.where(events.time > 0, visits, -1))
