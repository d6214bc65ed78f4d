"""What went into the same orders or visits as an item, by its latest ones. Live events count."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import NO_ROWS, Floats, Mask, Rows, with_room
from ucc_model.compiled import compiled
from ucc_model.data.effects import Effect
from ucc_model.data.events import EARLIEST_TIME, GUEST
from ucc_model.data.histories import Histories
from ucc_model.data.visits import VISIT_GAP_SECONDS
from ucc_model.lists.trending import Trending
from ucc_model.ranking.stages import Scored, top

# These bound what one list costs.
LATEST_ITEMS, MOST_BASKETS, MOST_ENTRIES, STEPS = 5, 400, 4000, 60
CANDIDATES = 300
BASKETS_PER_USER = 3
"""Of one user's baskets only the latest few count, so that nobody can fake a pair."""
HALF_LIFE, SIZE_POWER, TREND_POWER = 20_000.0, 0.5, 0.3


class Together:
    def __init__(self, histories: Histories, trending: Trending) -> None:
        self._histories, self._trending = histories, trending
        self._users_next: Rows = np.zeros(0, np.int32)
        """For each entry of the histories, its user's next one, or -1."""
        self._linked = 0
        self._tally: Floats = np.zeros((0, 2))

    def best(self, basket: Rows) -> Scored:
        """The items that went with the basket's latest ones."""
        histories = self._histories
        self._link_new_entries()
        self._tally = with_room(self._tally, len(histories.items))
        latest = [histories.latest_entry_of_item(row) for row in basket[-LATEST_ITEMS:].tolist()]
        rows, votes = _vote(
            np.array(latest, np.int64),
            histories.entries,
            self._users_next,
            histories.type_effects == Effect.LIKE,
            histories.users.rows.get(GUEST, -1),
            histories.clock.now,
            self._tally,
            HALF_LIFE,
            SIZE_POWER,
        )
        if not len(rows):
            return NO_ROWS, votes
        return top(rows, votes * self._trending.shares(rows) ** TREND_POWER, CANDIDATES)

    def _link_new_entries(self) -> None:
        first, self._linked = self._linked, len(self._histories)
        self._users_next = with_room(self._users_next, self._linked, fill=-1)
        previous = self._histories.entries["users_previous"][first : self._linked]
        has_previous = np.flatnonzero(previous >= 0)
        self._users_next[previous[has_previous]] = first + has_previous


@compiled
def _vote(
    latest_entries: Rows,
    entries: NDArray[Any],
    users_next: Rows,
    is_like: Mask,
    guest: int,
    now: int,
    tally: Floats,
    half_life: float,
    size_power: float,
) -> tuple[Rows, Floats]:
    """The items that got votes, and their votes. `tally` is all zeros, before and after."""
    voted, count = np.empty(len(latest_entries) * MOST_BASKETS * 2 * STEPS, np.int64), 0
    members, number = np.empty(2 * STEPS, np.int64), 0
    for at in latest_entries:
        baskets_of, counted, baskets = {-1: 0}, {-1}, 0
        for _ in range(MOST_ENTRIES):
            if at < 0 or baskets == MOST_BASKETS:
                break
            entry, user = entries[at], int(entries[at].user)
            has_room = user == guest or baskets_of.get(user, 0) < BASKETS_PER_USER
            if is_like[entry.type] and has_room and at not in counted:
                size = _basket(at, entries, users_next, is_like, user == guest, members)
                baskets_of[user] = baskets_of.get(user, 0) + 1
                baskets, number = baskets + (size > 0), number + 1
                vote = 0.5 ** ((now - entry.tick) / half_life) / (size + 1) ** size_power + 1e-12
                for member in members[:size]:
                    item = entries[member].item
                    if item == entry.item:
                        counted.add(member)
                    elif tally[item, 1] != number:  # once for each basket
                        if not tally[item, 1]:
                            voted[count], count = item, count + 1
                        tally[item, 0], tally[item, 1] = tally[item, 0] + vote, number
            at = entry.items_previous
    rows = np.sort(voted[:count])
    votes = tally[:, 0][rows]
    for row in rows:
        tally[row] = 0
    return rows, votes


@compiled
def _basket(
    at: int, entries: NDArray[Any], users_next: Rows, is_like: Mask, is_guest: bool, members: Rows
) -> int:
    """Fills `members` with the other likes of an entry's order or visit, and counts them."""
    own, size = entries[at], 0
    if not own.order and own.time < EARLIEST_TIME:
        return 0
    longest_gap = 0 if is_guest else VISIT_GAP_SECONDS
    for forwards in (False, True):
        other, time = at, own.time
        for _ in range(STEPS):
            other = users_next[other] if forwards else entries[other].users_previous
            if other < 0:
                break
            entry = entries[other]
            is_same = entry.order == own.order
            if abs(entry.time - time) > longest_gap and not (is_same and own.order):
                break
            time = entry.time
            if is_same and is_like[entry.type]:
                members[size], size = other, size + 1
    return size
