"""For how long each type of event keeps its item off the user's lists."""

import re
from collections.abc import Mapping
from math import inf

from ucc_model.data.effects import Effect, type_key, type_name
from ucc_model.errors import UserError

ANY_TYPE = "*"
DEFAULT_RULES = {ANY_TYPE: "forever", "view": "1d", "click": "1d"}
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds(duration: str) -> float:
    """From a duration as `ucc seen` takes it."""
    if duration in ("forever", "never"):
        return inf if duration == "forever" else 0
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)([smhdw])", duration)):
        raise UserError(
            f"{duration!r} is not a duration. Write 90s, 15m, 12h, 30d, 2w, never or forever."
        )
    return float(found[1]) * UNITS[found[2]]


class SeenRules:
    def __init__(self, rules: Mapping[str, str] | None = None) -> None:
        """`rules` maps types to durations, and is laid over the defaults."""
        given = DEFAULT_RULES | dict(rules or {})
        latest = {type_key(type_): (type_name(type_), given[type_]) for type_ in given}
        self.written = dict(latest.values())
        self._seconds = {key: seconds(duration) for key, (_, duration) in latest.items()}

    def seconds(self, type_: str, effect: Effect) -> float:
        """The rule for any type covers likes. Dislikes and the like last unless they are named."""
        default = self._seconds[ANY_TYPE] if effect == Effect.LIKE else inf
        return self._seconds.get(type_key(type_), default)
