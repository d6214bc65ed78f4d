"""The changes that the store holds, one type for each kind.

Each change has a position, and positions commit in order. Events add up. Any other record
replaces the earlier one with the same key, which is its table's primary key.
"""

from dataclasses import dataclass, field
from time import time as now
from typing import Any, NamedTuple

from ucc_model.arrays import Floats, Rows
from ucc_model.data.effects import UNTYPED
from ucc_model.data.events import NO_ORDER, Events

SEEN, TYPES = "seen", "types"
"""The names of the settings that `ucc seen` and `ucc types` store."""
SCENARIO = "scenario "
"""A scenario's setting has this before its name."""


class NewEvent(NamedTuple):
    """An event as a request gives it."""

    user_id: str
    item_id: str
    type: str = UNTYPED
    time: float | None = None
    """Unix seconds. A missing or future time is stored as now."""
    order_id: str = NO_ORDER
    quantity: float = 0.0
    value: float | None = None
    list_id: str | None = None


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Stored events, in the order of their positions, with no other change between them."""

    events: Events
    positions: Rows

    @property
    def position(self) -> int:
        return int(self.positions[-1])

    def after(self, position: int) -> "EventBatch":
        """Only the events past a position."""
        if self.positions[0] > position:
            return self
        later = self.positions > position
        return EventBatch(self.events.take(later), self.positions[later])


@dataclass(frozen=True, slots=True)
class Record:
    position: int = field(default=0, kw_only=True, compare=False)
    """Given by the store."""


@dataclass(frozen=True, slots=True)
class ItemField(Record):
    item_id: str
    name: str
    value: Any
    time: float = field(default_factory=now)


@dataclass(frozen=True, slots=True)
class Placement(Record):
    """Where an item lies in one model's space. With no vector, it takes back an earlier one."""

    item_id: str
    model: str
    as_of: int | None
    """The last position that it took into account, so that a stale placement never wins.

    None if it rests on the changes that are stored with it. It then gets its own position.
    """
    evidence: str
    """A digest of what it came from."""
    vector: Floats | None = None
    young: bool = False
    reach: int = 0
    """The full size of its audience."""
    cutoffs: Floats | None = None
    """As in `Audience`."""
    generated: list[int] = field(default_factory=list)
    """The rows of the users that eq. 4 gave it."""


@dataclass(frozen=True, slots=True)
class Erasure(Record):
    digest: str
    """The `erasure_digest` of the user's id."""
    time: float
    is_merge: bool = False
    """The events live on under another id, so nothing that they shaped need be made again."""


@dataclass(frozen=True, slots=True)
class Setting(Record):
    name: str
    value: Any


@dataclass(frozen=True, slots=True)
class Release(Record):
    """Which bundles are live."""

    model: str
    data: str
    """The bundle with the current history."""
    earlier: list[str] = field(default_factory=list)
    """The models that were live before, latest last."""
    held: bool = False
    """After a rollback, no training goes live until `ucc promote`."""
    catalogue: str = ""
    """The bundle with the current catalogue, where that is not `data`."""
    replaced: dict[str, dict[str, str]] = field(default_factory=dict)
    """For an earlier model, the `data` and `catalogue` that files have replaced since it was live.

    A rollback to that model brings them back.
    """

    @property
    def bundles(self) -> tuple[str, str, str]:
        """Those of the model, the history and the catalogue."""
        return self.model, self.data, self.catalogue or self.data


@dataclass(frozen=True, slots=True)
class Refusal(Record):
    """Why a gate kept a model from going live."""

    model: str
    reason: str
    time: float = field(default_factory=now)


Change = EventBatch | Record
