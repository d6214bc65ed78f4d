"""Named changes to the defaults of `Settings`."""

from math import inf
from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "auto": {},
    "fast": {},
    "best": {"dim": 256},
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
        "refit_share": 1.0,
        "ranker": False,
    },
}
SEARCHING = {"auto": 45.0, "best": 120.0}
"""The presets that search from there, each with its `search_seconds`."""
