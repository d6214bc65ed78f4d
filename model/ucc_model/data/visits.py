"""A visit is one user's events with no long gap between them. A guest's order is one too."""

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.compiled import compiled
from ucc_model.data.events import NO_ORDER, Events

VISIT_GAP_SECONDS = 1800
"""The usual end of a session in web analytics."""


def visit_numbers(events: Events) -> Rows:
    """Each entry's visit. Visits are numbered from 0, in the order in which they end."""
    visitor = np.where(events.by_guest, len(events.user_ids) + events.order, events.user)
    by_time = np.argsort(events.time, kind="stable")
    last_entries = _last_entries(by_time, visitor, events.time, events.by_guest)
    endings = by_time[last_entries[by_time] == by_time]
    # By time and then visitor. Unlike `lexsort`, this is quick on what is nearly in order.
    endings = endings[np.argsort(events.time[endings] + 1j * visitor[endings], kind="stable")]
    numbers = np.empty(len(events), np.int64)
    numbers[endings] = np.arange(len(endings))
    by_entry: Rows = numbers[last_entries]
    return by_entry


def basket_numbers(events: Events) -> Rows:
    """Each entry's order or else, where there are times, its visit. -1 if it has neither."""
    no_order = events.order_ids.index(NO_ORDER) if NO_ORDER in events.order_ids else -1
    visits = len(events.order_ids) + visit_numbers(events) if events.has_times else -1
    return np.where(events.order != no_order, events.order, np.where(events.time > 0, visits, -1))


@compiled
def _last_entries(by_time: Rows, visitor: Rows, times: Floats, by_guest: Mask) -> Rows:
    """For each entry, the last one of its visit."""
    found = np.empty(len(times), np.int64)
    following = np.full(visitor.max() + 1 if len(times) else 0, -1)
    for at in by_time[::-1]:
        # Guests with no order number can only be told apart by their times.
        longest_gap = 0 if by_guest[at] else VISIT_GAP_SECONDS
        later, following[visitor[at]] = following[visitor[at]], at
        goes_on = later >= 0 and times[later] - times[at] <= longest_gap
        found[at] = found[later] if goes_on else at
    return found
