"""Who is shown a new item. Each has an audience, in whose lists it is given a place.

The audience is everyone whose fit passes the item's cutoff. A user's fit is their cosine with the
item's direction, times their readiness to take new items. No ranker, boost or filter decides it,
so the number of lists that hold an item is known.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil, log2

import numpy as np

from ucc_model.arrays import Floats, Rows, Sparse, blocks, top_columns, with_room
from ucc_model.compiled import compiled
from ucc_model.ranking.selection import dot

SPACING = 4
"""Every fourth place of a list may go to a new item. That is the cap on them."""
PLACES_PER_LIST = 1.0
"""Default audiences shrink together, to take at most this many places of the average top 20.
One place costs other items about 3% of their recall on Yelp2018."""
LEVELS, LEVELS_PER_HALVING = 32, 4
SIZES = 0.5 ** (np.arange(LEVELS) / LEVELS_PER_HALVING)
"""The shares of its full size that an audience can shrink to."""
REMEMBERED_USERS = 100_000
"""About 20 MB."""
STEPS = 127
"""A code's value for 1. The inner product of two unit vectors' codes fits in 16 bits."""


@dataclass(frozen=True)
class Audience:
    size: int
    cutoffs: Floats
    """The fit that a user must pass, at each of `SIZES`. A fixed audience has only one."""

    @property
    def is_fixed(self) -> bool:
        """The shop asked for this size, so it does not shrink."""
        return len(self.cutoffs) == 1


def find_audiences(
    directions: Floats,
    users: Floats,
    known: Sparse,
    sizes: Rows,
    is_fixed: Sequence[bool],
    readiness: Floats | float = 1.0,
) -> list[Audience]:
    """For each direction, the fittest users who have not met the item and do not lean away from it.

    Args:
        directions, users: Unit vectors.
        known: Items x users, 1 where the user has met the item.
        sizes: How many users each item is to get.
        readiness: By user.
    """
    audiences = []
    for block in blocks(len(directions), len(users)):
        fits = directions[block] @ users.T
        fits *= readiness
        fits[known[block].nonzero()] = 0
        best = np.take_along_axis(fits, top_columns(fits, int(sizes[block].max()) + 1), 1)
        for at, nearest in enumerate(best, block.start):
            nearest = np.append(nearest[nearest > 0], 0)
            size = min(int(sizes[at]), len(nearest) - 1)
            counts = np.ceil(size * SIZES[: 1 if is_fixed[at] else LEVELS]).astype(int)
            # Half-way to the next user, so that rounding moves nobody in or out.
            cutoffs = (nearest[counts - 1] + nearest[counts]) / 2 if size else np.ones(1)
            audiences.append(Audience(size, cutoffs.astype(np.float32)))
    return audiences


@dataclass(frozen=True)
class Contenders:
    """The items that have an audience, side by side."""

    rows: Rows
    directions: Floats
    cutoffs: Floats
    codes: Rows
    """(dim, at least as many items): the directions in 8 bits, to rule most of them out fast."""
    _by_user: dict[int, list[int]] = field(default_factory=dict)

    def for_vector(self, vector: Floats) -> Rows:
        """The items whose audience a vector is in, fittest first. Its length is readiness."""
        rows, fits = _passed(vector, self.rows, self.directions, self.cutoffs, self.codes)
        return rows[np.argsort(-fits)] if len(rows) > 1 else rows

    def for_user(self, user: int, vectors: Floats, readiness: Floats) -> list[int]:
        """The same for a trained user. The trained vector keeps an audience as it was counted."""
        if user not in self._by_user:
            if len(self._by_user) >= REMEMBERED_USERS:
                self._by_user.clear()
            self._by_user[user] = self.for_vector(vectors[user] * readiness[user]).tolist()
        return self._by_user[user]

    def only(self, rows: Sequence[int]) -> "Contenders":
        """A copy with those of some items that have an audience."""
        kept = np.isin(self.rows, rows)
        codes = np.ascontiguousarray(self.codes[:, kept.nonzero()[0]])
        return Contenders(self.rows[kept], self.directions[kept], self.cutoffs[kept], codes)

    def members(self, users: Floats, readiness: Floats) -> Iterator[tuple[int, Rows]]:
        """Each item's row, with the users who pass its cutoff."""
        for block in blocks(len(self.rows), len(users)):
            inside = self.directions[block] @ users.T * readiness > self.cutoffs[block, None]
            yield from zip(self.rows[block].tolist(), map(np.flatnonzero, inside), strict=True)


class Exposure:
    def __init__(self, users: int, dim: int) -> None:
        self._budget = PLACES_PER_LIST * users
        self._wanted = 0
        """The sum of the sizes that may shrink."""
        self._audiences: dict[int, Audience] = {}
        self._slots: dict[int, int] = {}
        self._rows: Rows = np.zeros(0, np.int64)
        self._directions: Floats = np.zeros((0, dim), np.float32)
        self._cutoffs: Floats = np.zeros((0, LEVELS), np.float32)
        self._codes: Rows = np.zeros((dim, 0), np.int8)
        self._contenders: Contenders | None = None

    def __len__(self) -> int:
        return len(self._slots)

    def add(self, row: int, direction: Floats, audience: Audience) -> None:
        self.remove(row)
        if not audience.size:
            return
        slot = self._slots[row] = len(self._slots)
        self._rows, self._directions, self._cutoffs = (
            with_room(each, slot + 1) for each in (self._rows, self._directions, self._cutoffs)
        )
        self._rows[slot], self._directions[slot], self._audiences[row] = row, direction, audience
        if slot == self._codes.shape[1]:
            self._codes = np.ascontiguousarray(with_room(self._codes.T, slot + 1).T)
        self._cutoffs[slot], self._codes[:, slot] = audience.cutoffs, np.rint(STEPS * direction)
        self._wanted += 0 if audience.is_fixed else audience.size

    def remove(self, row: int) -> None:
        self._contenders = None
        if (audience := self._audiences.pop(row, None)) is None:
            return
        self._wanted -= 0 if audience.is_fixed else audience.size
        slot, last = self._slots[row], len(self._slots) - 1
        for each in (self._rows, self._directions, self._cutoffs, self._codes.T):
            each[slot] = each[last]
        self._slots[int(self._rows[slot])] = slot
        del self._slots[row]

    def contenders(self) -> Contenders:
        """A view that holds until the next change."""
        if self._contenders is None:
            halvings = log2(max(1.0, self._wanted / self._budget))
            level, count = min(ceil(LEVELS_PER_HALVING * halvings), LEVELS - 1), len(self._slots)
            rows, directions = self._rows[:count], self._directions[:count]
            cutoffs = self._cutoffs[:count, level].copy()
            self._contenders = Contenders(rows, directions, cutoffs, self._codes)
        return self._contenders


@compiled
def _passed(
    vector: Floats, rows: Rows, directions: Floats, cutoffs: Floats, codes: Rows
) -> tuple[Rows, Floats]:
    """Exact: the codes only rule out an item that is further off than rounding can explain."""
    length, rough = max(np.sqrt(dot(vector, vector)), 1e-12), np.zeros(len(rows), np.int16)
    for column in range(len(vector)):
        step, of_items = np.int16(np.rint(STEPS * vector[column] / length)), codes[column]
        for at in range(len(rough)):
            rough[at] += step * of_items[at]
    # Rounding moves each of the two unit vectors by at most this.
    moved = np.sqrt(len(vector)) / (2 * STEPS)
    scale, slack = np.float32(STEPS**2 / length), np.float32(STEPS**2 * moved * (2 + moved))
    found, fits, count = np.empty(len(rows), np.int64), np.empty(len(rows), np.float32), 0
    for at in range(len(rough)):
        if np.float32(rough[at]) + slack > scale * cutoffs[at]:
            found[count], fits[count] = rows[at], dot(directions[at], vector)
            count += fits[count] > cutoffs[at]
    return found[:count], fits[:count]


def give_places(rows: list[int], scores: list[float], new: list[int]) -> None:
    """In place: move or insert `new` items at every fourth place, unless they stand higher.

    An item takes the score of the one that it displaces, so the list stays in order.
    """
    place = SPACING - 1
    for row in new:
        if place > len(rows) or not rows:
            break
        if row in rows[:place]:
            continue
        score = scores[min(place, len(rows) - 1)]
        if row in rows:
            del scores[rows.index(row)], rows[rows.index(row)]
        rows.insert(place, row)
        scores.insert(place, score)
        place += SPACING
