"""The latest arrivals. An item arrived when it was placed as new, or else with its first event."""

import numpy as np

from ucc_model.arrays import Floats, Rows, with_room
from ucc_model.data.histories import Histories
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.stages import Scored, Stage, by_score, shortlist, top

LATEST = 1000
"""So many are kept in order."""


class Arrivals:
    def __init__(self, items: ServedItems, histories: Histories) -> None:
        self._items, self._histories = items, histories
        self._first_events: Floats = np.zeros(0)
        self._entries_read = 0
        self._version = -1, 0
        self._times: Floats = np.zeros(0)
        self._latest = shortlist(self._find_latest)

    def stages(self) -> list[Stage]:
        """The score is the time of arrival, and 0 for an item of which none is known."""
        stamps = self._items.arrived
        version = self._items.arrivals_version, len(stamps)
        if self._read_first_events() or version != self._version:
            self._times = np.where(stamps > 0, stamps, np.nan_to_num(self._first_events, posinf=0))
            self._version, self._latest = version, shortlist(self._find_latest)
        return [self._latest, by_score(self._times_of)]

    def _times_of(self, rows: Rows) -> Floats:
        return self._times[rows]

    def _find_latest(self) -> Scored:
        return top(np.arange(len(self._times)), self._times, LATEST)

    def _read_first_events(self) -> bool:
        """Returns whether any item's has changed."""
        length = len(self._items.arrived)
        self._first_events = with_room(self._first_events, length, np.inf)[:length]
        added = self._histories.entries[self._entries_read : len(self._histories)]
        if not len(added):
            return False
        self._entries_read += len(added)
        is_earlier = added["time"] < self._first_events[added["item"]]
        np.minimum.at(self._first_events, added["item"], added["time"])
        return bool(is_earlier.any())
