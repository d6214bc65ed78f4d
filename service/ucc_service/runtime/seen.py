"""Which types of event count as seen, and for how long."""

import re
from collections.abc import Mapping
from math import inf

from ucc_model.data.effects import type_key, type_name
from ucc_model.errors import UserError
from ucc_service.store.records import SEEN, Setting
from ucc_service.store.store import Store

ANY_TYPE = "*"
DEFAULT_RULES = {ANY_TYPE: "forever", "view": "1d", "click": "1d"}
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds(duration: str) -> float:
    if duration in ("forever", "never"):
        return inf if duration == "forever" else 0
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", duration)):
        raise UserError(
            f"{duration!r} is not a duration. Write 90s, 15m, 12h, 30d, 2w, never or forever."
        )
    return float(found[1]) * UNITS[found[2]]


class SeenRules(dict[str, float]):
    """Seconds for which an event keeps its item off the user's lists, by type."""

    def __init__(self, rules: Mapping[str, str]) -> None:
        """`rules` maps types, in any spelling, to durations. They outrank the defaults."""
        by_key = {
            type_key(type_): (type_name(type_), duration)
            for type_, duration in [*DEFAULT_RULES.items(), *rules.items()]
        }
        self.written = dict(by_key.values())
        self._by_key = {key: seconds(duration) for key, (_, duration) in by_key.items()}

    def __missing__(self, type_: str) -> float:
        self[type_] = self._by_key.get(type_key(type_), self._by_key[ANY_TYPE])
        return self[type_]


def change_rules(store: Store, changes: Mapping[str, str]) -> SeenRules:
    """Returns the rules now in force, on every worker."""
    with store.writing() as writer:
        stored = writer.setting(SEEN) or {}
        changed = set(map(type_key, changes))
        kept = {type_: rule for type_, rule in stored.items() if type_key(type_) not in changed}
        rules = SeenRules(kept | dict(changes))
        if changes:
            writer.append([Setting(SEEN, rules.written)])
    return rules
