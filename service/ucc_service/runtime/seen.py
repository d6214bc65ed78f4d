"""Which types of event count as seen, and for how long."""

import re
from collections.abc import Mapping
from math import inf

from ucc_model.errors import UserError
from ucc_service.store import records
from ucc_service.store.log import Log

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
        self.written = DEFAULT_RULES | dict(rules)
        super().__init__({type_: seconds(duration) for type_, duration in self.written.items()})

    def __missing__(self, type_: str) -> float:
        return self[ANY_TYPE]


def change_rules(log: Log, changes: Mapping[str, str]) -> SeenRules:
    """Returns the rules now in force, on every worker."""
    with log.writing() as writer:
        stored = [
            each.content for each in writer.of_kind(records.SETTING) if each.detail == records.SEEN
        ]
        rules = SeenRules(dict(*stored) | dict(changes))
        if changes:
            writer.append([records.setting(records.SEEN, rules.written)])
    return rules
