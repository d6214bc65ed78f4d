"""The changes that the log holds. A record replaces an earlier one with the same key."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from ucc_model.data.ids import erasure_digest

EVENT, FIELD, PLACEMENT, ERASURE, SETTING, REFUSAL = KINDS = (
    "event", "field", "placement", "erasure", "setting", "refusal",
)  # fmt: skip
RELEASE, SEEN = "release", "seen"


class Record(NamedTuple):
    """The first four fields are the key."""

    kind: str
    subject: str
    item: str
    detail: str
    time: float
    value: str = ""
    position: int = 0

    @property
    def content(self) -> Any:
        return orjson.loads(self.value)


@dataclass(frozen=True)
class Release:
    model: str
    data: str
    """The bundle with the current history and catalogue, which a rollback does not move."""
    earlier: list[str] = field(default_factory=list)
    """The models that were live before, latest last."""
    held: bool = False
    """After a rollback, no training goes live until `ucc promote`."""


def event(user_id: str, item_id: str, type_: str, when: float) -> Record:
    return Record(EVENT, user_id, item_id, type_, when)


def item_field(item_id: str, name: str, value: object) -> Record:
    return Record(FIELD, "", item_id, name, time.time(), _json(value))


def placement(item_id: str, version: str, as_of: float, value: object) -> Record:
    """Its time is the log position that it took into account, so a stale one never wins."""
    return Record(PLACEMENT, "", item_id, version, as_of, _json(value))


def erasure(user_id: str) -> Record:
    return Record(ERASURE, erasure_digest(user_id), "", "", time.time())


def setting(name: str, value: object) -> Record:
    return Record(SETTING, "", "", name, time.time(), _json(value))


def refusal(version: str, reason: str) -> Record:
    return Record(REFUSAL, "", "", version, time.time(), _json(reason))


def _json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
