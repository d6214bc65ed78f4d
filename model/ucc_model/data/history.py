"""Observed interactions. Generated edges never enter it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ucc_model.arrays import Floats, Lists, Mask, Rows
from ucc_model.data.ids import Vocabulary, erasure_digest

UNTYPED = "interaction"
DISLIKE = "dislike"
"""The one type that counts as seen but not as liked."""


@dataclass(frozen=True)
class History:
    """Parallel columns with an entry per interaction. Times are Unix seconds, 0 if unknown."""

    user_ids: list[str]
    item_ids: list[str]
    types: list[str]
    user: Rows
    item: Rows
    type: Rows
    first: Floats
    last: Floats

    @classmethod
    def of(cls, events: Iterable[tuple[str, str, str, float]]) -> "History":
        """From (user id, item id, type, time) tuples."""
        user_ids, item_ids, kinds, times = list(zip(*events, strict=True)) or [()] * 4
        users, items, types = Vocabulary(), Vocabulary(), Vocabulary()
        columns = users.add_all(user_ids), items.add_all(item_ids), types.add_all(kinds)
        time = np.array(times, np.float64)
        return cls(users.ids, items.ids, types.ids, *columns, time, time)

    def __len__(self) -> int:
        return len(self.user)

    def take(self, entries: Mask | Rows) -> "History":
        columns = ("user", "item", "type", "first", "last")
        return replace(self, **{name: getattr(self, name)[entries] for name in columns})

    @property
    def is_liked(self) -> Mask:
        return np.array([name != DISLIKE for name in self.types], bool)[self.type]

    def pair_keys(self) -> Rows:
        return self.user.astype(np.int64) * len(self.item_ids) + self.item

    def count_pairs(self) -> int:
        return int(np.count_nonzero(np.diff(np.sort(self.pair_keys()), prepend=-1)))

    def without(self, erased_until: Mapping[str, float], now: float) -> "History":
        """Drop erased users' entries, except those dated between their erasure and now."""
        if not erased_until:
            return self
        until = np.array([erased_until.get(erasure_digest(id_), -1) for id_ in self.user_ids])
        cutoff = until[self.user]
        return self.take((cutoff < 0) | ((self.last > cutoff) & (self.last <= now)))

    # The rest needs a history that `merge` has put in order.

    @cached_property
    def offsets(self) -> list[int]:
        """User u's entries run from offsets[u] to offsets[u + 1], oldest first."""
        found: list[int] = np.searchsorted(self.user, np.arange(len(self.user_ids) + 1)).tolist()
        return found

    def liked(self) -> Lists:
        """Each user's distinct liked items, oldest first. These are the graph's edges."""
        liked = self.take(self.is_liked)
        firsts = np.sort(np.unique(liked.pair_keys(), return_index=True)[1])
        users = int(liked.user.max(initial=-1)) + 1
        return Lists.group(liked.user[firsts], liked.item[firsts], users)


def merge(parts: Sequence[History]) -> History:
    """One entry per user, item and type, sorted by user and then by first time.

    Users and items with a liked interaction take the first rows, as only they get vectors.
    The result does not depend on the order of the input.
    """
    is_liked = np.concatenate([part.is_liked for part in parts])
    user_ids, user = _renumber([(part.user_ids, part.user) for part in parts], is_liked)
    item_ids, item = _renumber([(part.item_ids, part.item) for part in parts], is_liked)
    types, type_ = _renumber([(part.types, part.type) for part in parts], is_liked)
    keys = (user.astype(np.int64) * len(item_ids) + item) * len(types) + type_
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    first = np.minimum.reduceat(np.concatenate([part.first for part in parts])[order], starts)
    last = np.maximum.reduceat(np.concatenate([part.last for part in parts])[order], starts)
    kept = order[starts]
    merged = History(user_ids, item_ids, types, user[kept], item[kept], type_[kept], first, last)
    # Equal times are shuffled: left in id order, they would make high ids look recent.
    shuffled = np.random.default_rng(0).permutation(len(merged))
    return merged.take(shuffled[np.lexsort((first[shuffled], merged.user[shuffled]))])


def _renumber(parts: list[tuple[list[str], Rows]], is_liked: Mask) -> tuple[list[str], Rows]:
    every = Vocabulary(sorted({id_ for ids, _ in parts for id_ in ids}))
    rows = np.concatenate([every.add_all(ids)[column] for ids, column in parts])
    used = np.bincount(rows, minlength=len(every)) > 0
    liked = np.bincount(rows[is_liked], minlength=len(every)) > 0
    order = np.concatenate([np.flatnonzero(liked), np.flatnonzero(used & ~liked)])
    new_rows = np.zeros(len(every), np.int32)
    new_rows[order] = np.arange(len(order))
    return [every.ids[row] for row in order.tolist()], new_rows[rows]
