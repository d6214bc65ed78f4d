"""A signal proposes candidates, describes a pool of them, and follows live events.

Every subclass of `Signal` in a module of `ucc_model.signals` takes part in the next training.
"""

import importlib
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import ClassVar, NamedTuple

from ucc_model import signals
from ucc_model.arrays import Arrays, Floats, Mask, Rows, Sparse
from ucc_model.bundle.model import Model
from ucc_model.data.clock import Likes
from ucc_model.ranking.index import Index
from ucc_model.ranking.profile import Profile
from ucc_model.ranking.served_items import ServedItems


@dataclass(frozen=True)
class Training:
    """What a signal may learn from. Its columns are the model's item rows."""

    observed: Sparse
    """Users x items, 1 where the user likes the item."""
    baskets: Sparse
    """Orders or visits x items, guests' too. It has no rows if neither is known."""
    has_clock: bool
    """Whether the ranker will learn from a replay in time."""
    has_text: bool


@dataclass(slots=True)
class Request:
    """One list's question, as the signals get it."""

    profile: Profile
    vector: Floats | None
    """The user vector at length one, or None if nothing gives a taste."""
    user: int | None
    """The user's row, if the model was trained on them."""
    is_similar: bool
    """The list is to hold items like the profile's one item, whatever is popular."""
    allowed: Mask
    """By item row: may be listed, and is not among the profile's items."""
    repeatable: Mask
    """Beside the profile's items: may be listed."""
    few: Rows | None = None
    """Under a narrow filter, rows that include all the allowed ones."""
    has_pool: bool = False
    """The items to rank are known already, so a signal need not look for candidates."""

    def nearest(self, index: Index, vector: Floats, count: int) -> Rows:
        """About the best allowed rows of an index."""
        spare = min(len(self.profile.items), 2 * count)
        return index.candidates(vector, count, self.allowed, self.few, spare)


class Proposal(NamedTuple):
    candidates: Rows
    """Item rows that the request allows. They may repeat."""
    describe: Callable[[Rows], Floats]
    """From the pool of all signals' candidates to this one's (features, pool) float32 table."""


class Signal(ABC):
    name: ClassVar[str]
    features: ClassVar[tuple[str, ...]]

    @classmethod
    def suits(cls, training: Training) -> bool:
        """Whether to use it on this data."""
        return True

    @classmethod
    def fit(cls, training: Training) -> Arrays:
        """The arrays that the bundle is to keep for it."""
        return {}

    def __init__(self, arrays: Arrays, model: Model, items: ServedItems) -> None:
        self.arrays, self.model, self.items = arrays, model, items

    @abstractmethod
    def propose(self, request: Request) -> Proposal:
        """The proposal need only hold until the next call."""

    def observe(self, likes: Likes) -> None:  # noqa: B027
        """Take in the bundle's likes and then live ones. How they are batched must not matter."""


@cache
def known_signals() -> dict[str, type[Signal]]:
    """By name."""
    found = {}
    for module in pkgutil.iter_modules(signals.__path__, f"{signals.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            if isinstance(value, type) and issubclass(value, Signal) and "name" in vars(value):
                found[value.name] = value
    return dict(sorted(found.items()))


def feature_names(signal_names: list[str]) -> list[str]:
    """Those signals' features in order, each as `signal.feature`."""
    return [f"{name}.{each}" for name in signal_names for each in known_signals()[name].features]
