"""One user's history and basket, summed up for the signals."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import Floats, Rows, with_room
from ucc_model.compiled import compiled
from ucc_model.data.effects import Effect
from ucc_model.data.histories import Histories
from ucc_model.data.visits import VISIT_GAP_SECONDS

MOST_ITEMS = 1000
"""Only a user's latest items shape their taste, which bounds what one list costs."""

# Ages are in units of the usual gap between a user's visits. The weights below follow the
# replay prototype's, and the ranker learns how far to trust each.
LONG_HALF_LIFE, OLD_WEIGHT = 6.0, 0.02
REPEAT_HALF_LIVES, VISIT_DECAY = (2.0, 12.0), 0.85
RECENT_ITEMS, RECENT_DECAY, RECENT_FLOOR = 30, 0.7, 0.1
SAME_VISIT_AGE, EARLIER_VISIT_ITEMS, EARLIER_VISIT_WEIGHT = 0.02, 10, 0.3

# The rows of `Profile.facts`.
STRENGTH = 0
"""The weight of the item's strongest type."""
VISITS, AGE, FIRST_AGE = 1, 2, 3
"""In how many visits it was liked, and the ages of the latest and the first."""
LATELY, OVER_TIME = 4, 5
"""Those visits, decayed by age at each of `REPEAT_HALF_LIVES`."""
VISITS_AGO, FIRST_VISITS_AGO, IN_LATEST_VISITS = 6, 7, 8
"""Counted in the user's own visits: the two ages, and the decayed number."""
LONG_WEIGHT, RECENT_WEIGHT = 9, 10
"""Its weights in lasting and in recent taste."""


class KeptOff(NamedTuple):
    """The items that are kept off a user's lists just now."""

    seen: Rows
    disliked: Rows
    until: float
    """When the first of them stops counting."""

    def rows(self, include_seen: bool = False) -> set[int]:
        """As a set. With `include_seen`, the seen ones may be listed and so are left out."""
        return {*self.disliked.tolist(), *(() if include_seen else self.seen.tolist())}


@dataclass(slots=True)
class Profile:
    items: Rows
    """The distinct items that the user likes, with the latest last."""
    facts: Floats
    """(facts, items), in the rows named above."""
    visit_size: int
    """How many of them belong to the latest visit."""
    kept_off: KeptOff


class Profiler:
    def __init__(self, histories: Histories, usual_gap: float) -> None:
        """`usual_gap` is the unit of ages. With no clock it is infinite, and all ages are 0."""
        self._histories = histories
        self._age_per_visit = 1 / usual_gap
        self._places: Rows = np.zeros(0, np.int32)

    def profile(self, entries: Rows, basket: Rows, now: float) -> Profile:
        """From a user's entries of `Histories` and a basket's item rows, both oldest first."""
        histories = self._histories
        self._places = with_room(self._places, len(histories.items))
        items, facts = _liked_items(
            histories.entries,
            entries,
            basket,
            histories.type_strengths,
            histories.clock.now,
            self._age_per_visit,
            self._places,
        )
        visit_size = _weigh(facts, self._age_per_visit > 0)
        return Profile(items, facts, visit_size, self.kept_off(entries, now))

    def kept_off(self, entries: Rows, now: float) -> KeptOff:
        histories = self._histories
        return KeptOff(*_kept_off(histories.entries, entries, histories.seen_seconds, now))


@compiled
def _liked_items(
    table: NDArray[Any],
    entries: Rows,
    basket: Rows,
    strengths: Floats,
    clock: int,
    age_per_visit: float,
    places: Rows,
) -> tuple[Rows, Floats]:
    """`Profile.items` and the unweighted facts. `places` is all zeros, before and after."""
    most = min(len(entries) + len(basket), MOST_ITEMS)
    items, facts = np.empty(most, np.int64), np.zeros((RECENT_WEIGHT + 1, most), np.float32)
    counted_at, first = np.full(most, np.inf), most
    visits_ago, later = 0, -np.inf
    for step in range(len(entries) + len(basket) - 1, -1, -1):  # latest first
        if step >= len(entries):
            item, strength, age, time = basket[step - len(entries)], 1.0, 0.0, 1e18
        else:
            entry = table[entries[step]]
            if entry.effect != Effect.LIKE.value:
                continue
            item, strength, time = entry.item, strengths[entry.type], entry.time
            age = (clock - entry.tick) * age_per_visit
        if step < len(entries):
            visits_ago, later = visits_ago + (later - time > VISIT_GAP_SECONDS), time
        if not places[item]:
            if not first:
                continue
            places[item], first = first, first - 1
            items[first], facts[AGE, first], facts[VISITS_AGO, first] = item, age, visits_ago
        at = places[item] - 1
        facts[STRENGTH, at] = max(facts[STRENGTH, at], strength)
        if counted_at[at] - time > VISIT_GAP_SECONDS or age - facts[FIRST_AGE, at] > 0.1:
            counted_at[at], facts[FIRST_AGE, at] = time, age
            facts[VISITS, at] += 1
            facts[FIRST_VISITS_AGO, at] = visits_ago
            facts[IN_LATEST_VISITS, at] += VISIT_DECAY**visits_ago
            facts[LATELY, at] += 2.0 ** (-age / REPEAT_HALF_LIVES[0])
            facts[OVER_TIME, at] += 2.0 ** (-age / REPEAT_HALF_LIVES[1])
    places[items[first:]] = 0
    return items[first:], facts[:, first:].copy()


@compiled
def _weigh(facts: Floats, has_clock: bool) -> int:
    """Fills in the two weights, and returns the size of the latest visit."""
    count, visit_size = facts.shape[1], 0
    for at in range(count):
        older_by, behind = max(facts[AGE, at] - facts[AGE, count - 1], 0.0), count - 1 - at
        facts[LONG_WEIGHT, at] = facts[STRENGTH, at] * (
            2.0 ** (-older_by / LONG_HALF_LIFE) + OLD_WEIGHT
        )
        same_visit = older_by <= SAME_VISIT_AGE
        visit_size += same_visit
        if has_clock and behind < (RECENT_ITEMS if same_visit else EARLIER_VISIT_ITEMS):
            weight = facts[STRENGTH, at] * (RECENT_DECAY**behind + RECENT_FLOOR)
            facts[RECENT_WEIGHT, at] = weight * (1.0 if same_visit else EARLIER_VISIT_WEIGHT)
    return visit_size


@compiled
def _kept_off(
    table: NDArray[Any], entries: Rows, seen_seconds: Floats, now: float
) -> tuple[Rows, Rows, float]:
    until = np.inf
    found, seen, disliked = np.empty(len(entries), np.int64), 0, len(entries)
    for at in entries:
        entry = table[at]
        if min(entry.time, now) + seen_seconds[entry.type] > now:
            until = min(until, entry.time + seen_seconds[entry.type])
            if entry.effect == Effect.DISLIKE.value:
                disliked -= 1
                found[disliked] = entry.item
            elif entry.effect == Effect.LIKE.value or entry.effect == Effect.SEEN.value:
                found[seen] = entry.item
                seen += 1
    return found[:seen], found[disliked:], until
