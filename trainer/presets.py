"""Named changes to the defaults of `Settings`."""

from math import inf
from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "auto": {"half_life": 5.0},
    "fast": {},
    "best": {"half_life": 5.0},
    "paper": {"loss": "bpr", "rule": "printed", "budget_until": inf},
}
SEARCHING = "auto", "best"
"""For these, the above is where a search begins."""
