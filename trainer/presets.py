"""Named changes to the defaults of `Settings`."""

from math import inf
from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "auto": {"half_life": 5.0},
    "fast": {},
    "best": {"half_life": 5.0, "favour": "latest"},
    "paper": {"loss": "bpr", "rule": "printed", "budget_until": inf},
}
SEARCHING = {"auto": 1.0, "best": 2.0}
"""The presets that search from there, and for how many times the usual budget."""
