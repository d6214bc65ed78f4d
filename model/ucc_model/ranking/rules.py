"""The shop's rules, laid over a ranking: pins, caps, boosts and burying, and variants kept apart.

Places are filled one after the other, so a short list is always the start of a longer one.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from ucc_model.arrays import Mask
from ucc_model.cold.exposure import SPACING
from ucc_model.data.attribute_values import GROUP, Key
from ucc_model.ranking.filters import Filters
from ucc_model.ranking.query import Query
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.stages import Ranked, Stage, best_of
from ucc_model.ranking.syntax import parse_boost, parse_cap, parse_condition, parse_pin

DEPTHS = 64, 256, 1024
"""A ranking is read this far, step by step. Boosts reach as far as the last."""


class Cap:
    """At most `most` items of a list share a value of an attribute. Items with none are free."""

    def __init__(self, filters: Filters, name: str, most: int) -> None:
        self.name, self._most, self._filters = name, most, filters
        self.keys_of = filters.keys_reader(name, "max_per")
        self._counts: dict[Key, int] = {}
        self.full: set[Key] = set()
        """The values that no further item may have."""

    def count(self, keys: Sequence[Key]) -> None:
        for key in set(keys):
            self._counts[key] = count = self._counts.get(key, 0) + 1
            if count >= self._most:
                self.full.add(key)

    def shut_out(self) -> Mask:
        """The items that it no longer admits."""
        return self._filters.holding(self.name, self.full)


class Rules:
    """For one list. Making it checks the query's rules."""

    def __init__(self, query: Query, filters: Filters, items: ServedItems) -> None:
        self._caps = [Cap(filters, *parse_cap(each)) for each in query.max_per]
        is_capped = any(cap.name == GROUP for cap in self._caps)
        self._spread = [Cap(filters, GROUP, 1)] if filters.has_variants and not is_capped else []
        """Unlike the query's caps, this one yields when nothing else fills the list."""
        self._boosts = [
            (filters.matching([boost.condition]), boost.factor)
            for boost in map(parse_boost, query.boost)
        ]
        self._buried = [filters.matching([parse_condition(each, "bury")]) for each in query.bury]
        pins = sorted(map(parse_pin, query.pin), key=lambda pin: pin[1])
        rows = items.ids.rows
        self._pins = [(rows[item_id], place) for item_id, place in pins if item_id in rows]
        self.pinned: set[int] = set()
        self.placed_as_new: list[int] = []
        self._taken: set[int] = set()

    def arrange(
        self, stages: Sequence[Stage], eligible: Mask, new: Sequence[int], count: int
    ) -> Ranked:
        """The first `count` places. Each keeps the score that it has without the rules.

        Args:
            new: The new items that are owed every fourth place, in order.
        """
        pins = deque(pin for pin in self._pins if eligible[pin[0]] and self._take(pin[0], []))
        self.pinned = set(self._taken)
        unburied = (row for row in new if not any(mask[row] for mask in self._buried))
        next_new = (row for row in unburied if self._take(row, self._spread))
        next_best = self._best_first(stages, eligible, count)
        rows: list[int] = []
        for place in range(1, count + 1):
            row = pins.popleft()[0] if pins and pins[0][1] <= place else None
            is_for_new = row is None and place % SPACING == 0
            if is_for_new and (row := next(next_new, None)) is not None:
                self.placed_as_new.append(row)
            if row is None and (row := next(next_best, None)) is None:
                rows += [pinned for pinned, _ in pins][: count - len(rows)]
                break
            rows.append(row)
        return Ranked(rows, best_of(stages, eligible, len(rows)).scores if rows else [])

    def _take(self, row: int, further_caps: list[Cap]) -> bool:
        """Gives the item a place, unless it has one or a cap is in the way."""
        if row in self._taken:
            return False
        for cap in self._caps + further_caps:
            if not cap.full.isdisjoint(cap.keys_of(row)):
                return False
        self._taken.add(row)
        for cap in self._caps + self._spread:
            cap.count(cap.keys_of(row))
        return True

    def _best_first(self, stages: Sequence[Stage], eligible: Mask, count: int) -> Iterator[int]:
        """Takes each row as it is asked for. At most `count` will be."""
        tiers = [eligible]
        if self._buried:
            buried = np.logical_or.reduce(self._buried)
            tiers = [eligible & ~buried, eligible & buried]
        for tier in tiers:
            for further_caps in [self._spread, []] if self._spread else [[]]:
                for row in self._candidates(stages, tier, further_caps, count):
                    if self._take(row, further_caps):
                        yield row

    def _candidates(
        self, stages: Sequence[Stage], tier: Mask, further_caps: list[Cap], count: int
    ) -> Iterator[int]:
        """Past the start, it leaves out in bulk all that full caps would turn down."""
        yield from self._boosted(stages, tier) if self._boosts else self._start(stages, tier)
        depth = DEPTHS[0] // 2
        while True:
            depth = max(2 * depth, count - len(self._taken))
            left = tier.copy()
            left[list(self._taken)] = False
            for cap in self._caps + further_caps:
                left &= ~cap.shut_out()
            rows = best_of(stages, left, depth).rows
            yield from rows
            if len(rows) < depth:
                return

    @staticmethod
    def _start(stages: Sequence[Stage], tier: Mask) -> list[int]:
        return best_of(stages, tier, DEPTHS[0]).rows

    def _boosted(self, stages: Sequence[Stage], tier: Mask) -> Iterator[int]:
        """A factor divides an item's place, so it means the same whatever the scores' scale."""
        largest = np.prod([max(factor, 1.0) for _, factor in self._boosts])
        given = 0
        for depth in DEPTHS:
            rows = np.array(best_of(stages, tier, depth).rows, np.int64)
            places = np.arange(1.0, len(rows) + 1)
            for mask, factor in self._boosts:
                places[mask[rows]] /= factor
            is_last = len(rows) < depth or depth == DEPTHS[-1]
            # No item from further down can come before these.
            settled = len(rows) if is_last else int(np.count_nonzero(places <= depth / largest))
            yield from rows[np.argsort(places, kind="stable")[given:settled]].tolist()
            if is_last:
                return
            given = settled
