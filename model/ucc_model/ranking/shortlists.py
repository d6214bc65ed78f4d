"""Keeps the start of each user's and item's plain ranking, until something could change it."""

import time
from math import inf
from typing import NamedTuple, TypeAlias

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.ranking.selection import first_scored
from ucc_model.ranking.stages import Scored

LENGTH = 100
MOST_KEPT = 40_000
"""At under 2 KB each, by estimate."""

Key: TypeAlias = tuple[str | None, str | None, bool]
"""A query's user, the item that it is to be like, and whether it includes seen items."""


class Shortlist(NamedTuple):
    rows: Rows
    scores: Floats
    """Best first. They may end in padding, whose score is -inf."""
    source: str
    vector: Floats | None = None
    """The request's, which decides the new items that join the list."""
    until: float = inf
    """When one of the user's items next stops counting as seen."""

    def best(self, eligible: Mask, count: int) -> Scored:
        return first_scored(self.rows, self.scores, eligible, count)


class Shortlists:
    """Forgetting one costs time, and never changes a list."""

    def __init__(self) -> None:
        self._kept: dict[Key, tuple[int, Shortlist]] = {}
        self._shared_version = -1

    def get(self, key: Key, shared_version: int, users_version: int) -> Shortlist | None:
        """The versions change with what all lists rest on, and with the user's own history."""
        if shared_version != self._shared_version:
            self._kept, self._shared_version = {}, shared_version
        version, found = self._kept.get(key, (None, None))
        return found if found and version == users_version and time.time() < found.until else None

    def put(self, key: Key, users_version: int, shortlist: Shortlist) -> None:
        if len(self._kept) >= MOST_KEPT:
            self._kept = {}
        self._kept[key] = users_version, shortlist
