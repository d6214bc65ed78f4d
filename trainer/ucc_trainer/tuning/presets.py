"""Named changes to the defaults of `Settings`."""

from math import inf
from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "auto": {"half_life": 5.0},
    "fast": {},
    "best": {"half_life": 5.0, "favour": "latest"},
    "paper": {
        "loss": "bpr",
        "layers": 3,
        "ego": 0.0,
        "batch": 196_608,
        "mu": 0.3,
        "tau": 0.15,
        "block": 1024,
        "steps": 110,
        "rule": "printed",
        "budget": 2.0,
        "budget_until": inf,
    },
}
SEARCHING = {"auto": 1.0, "best": 1.5}
"""The presets that search from there, and for how many times the usual budget."""
