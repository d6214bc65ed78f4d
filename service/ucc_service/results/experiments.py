"""A scenario's variants, and which one each user gets."""

import hashlib
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import orjson

from ucc_service.results.list_ids import Label

DEFAULT_GOAL = "clicks"
_HASH_BYTES = 6


class Variant(NamedTuple):
    name: str
    share: float
    """Of all users, from 0 to 1."""
    options: dict[str, Any]
    """The list options that it adds to its scenario's."""


class Experiment:
    """It is a function of the scenario's name and variants, so every host draws alike."""

    def __init__(self, name: str, scenario: Mapping[str, Any]) -> None:
        given = [dict(each) for each in scenario["variants"]]
        total = sum(each.get("share", 1) for each in given)
        self.variants = [Variant(e.pop("name"), e.pop("share", 1) / total, e) for e in given]
        """The first is the control."""
        self.goal: str = scenario.get("goal", DEFAULT_GOAL)
        definition = orjson.dumps([name, *map(tuple, self.variants)], option=orjson.OPT_SORT_KEYS)
        self.id = hashlib.sha256(definition).hexdigest()[:10]
        """Other variants make another experiment, so that their results never mix."""
        self._draws = [(Label(name, each.name, self.id), each) for each in self.variants]
        ends = accumulate(each.share for each in self.variants[:-1])
        self._ends = [end * 256**_HASH_BYTES for end in ends]
        self._hash = hashlib.blake2b(self.id.encode(), digest_size=_HASH_BYTES)

    def draw(self, user_id: str) -> tuple[Label, Variant]:
        hashed = self._hash.copy()
        hashed.update(user_id.encode())
        return self._draws[bisect_right(self._ends, int.from_bytes(hashed.digest()))]
