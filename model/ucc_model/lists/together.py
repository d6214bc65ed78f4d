"""What went into the same orders or visits as an item, by its latest ones. Live events count."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import Floats, Mask, Rows, with_room
from ucc_model.compiled import compiled
from ucc_model.data.clock import Likes
from ucc_model.data.effects import Effect
from ucc_model.data.events import EARLIEST_TIME, GUEST
from ucc_model.data.histories import Histories
from ucc_model.data.visits import VISIT_GAP_SECONDS
from ucc_model.lists.trending import Trending
from ucc_model.ranking.decayed_counts import DecayedCounts
from ucc_model.ranking.stages import Scored, top

# These bound what one list costs.
LATEST_ITEMS, MOST_BASKETS, MOST_ENTRIES, STEPS, CANDIDATES = 5, 1000, 4000, 60, 300
# These bound what one user can do to a list. They are set by reasoning.
BASKETS_PER_USER, REPEATS_PER_USER, LARGEST_RISE = 10, 20, 4.0
# The rest were chosen on the retail and grocery logs' windows before those that are reported.
LATELY, USUALLY = 400, 40_000
"""Half-lives, in visits. An item's rise is its share of visits by one, over that by the other."""
SMALLEST_SHARE, RISE_POWER = 0.003, 0.6
TREND_BASKETS = 20.0
"""What sells lately counts as this many baskets, which matters for an item that has few."""


class Together:
    def __init__(self, histories: Histories, trending: Trending) -> None:
        self._histories, self._trending = histories, trending
        self._counts = DecayedCounts([LATELY, USUALLY], 1)
        self._users_next: Rows = np.zeros(0, np.int32)
        """For each entry of the histories, its user's next one, or -1."""
        self._linked = 0
        self._tally: Floats = np.zeros((0, 2))

    def observe(self, likes: Likes, items: int) -> None:
        """Repeats count, unlike in trends, or every staple would seem to be fading."""
        self._counts.observe(likes.with_repeats(), items)

    def best(self, basket: Rows) -> Scored:
        """The items that went with the basket's latest ones, and more so if they are rising."""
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
        )
        lately, usually = self._counts.shares(rows)
        rise = np.minimum((lately + SMALLEST_SHARE) / (usually + SMALLEST_SHARE), LARGEST_RISE)
        selling = np.minimum(lately, REPEATS_PER_USER * self._trending.shares(rows))
        return top(rows, votes * rise**RISE_POWER + TREND_BASKETS * selling, CANDIDATES)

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
) -> tuple[Rows, Floats]:
    """The items that got votes, and their votes. `tally` is all zeros, before and after.

    A basket shares one vote among its items, and a user's earlier baskets count for less. The
    votes are scaled so that the average basket gives each of its items about one.
    """
    voted, count = np.empty(len(tally), np.int64), 0
    members, number, shares = np.empty(2 * STEPS, np.int64), 0, 0.0
    for at in latest_entries:
        baskets_of, counted, last_number = {-1: 0}, {-1}, number + MOST_BASKETS
        for _ in range(MOST_ENTRIES):
            if at < 0 or number == last_number:
                break
            entry, user, size = entries[at], int(entries[at].user), 0
            later_baskets = 0 if user == guest else baskets_of.get(user, 0)
            if is_like[entry.type] and later_baskets < BASKETS_PER_USER and at not in counted:
                size = _basket(at, entries, users_next, is_like, user == guest, members)
            if size:
                baskets_of[user], number = later_baskets + 1, number + 1
                shares += 1 / (size + 1)
                age = min((now - entry.tick) / USUALLY, 20)
                vote = 0.5**age / (size + 1) / np.sqrt(later_baskets + 1)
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
    votes = tally[:, 0][rows] * number / max(shares, 1e-9)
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
