"""What is to be done about one item's placement."""

from dataclasses import dataclass

from ucc_model.cold.placement import Evidence


@dataclass(frozen=True)
class Plan:
    item_id: str
    reason: str
    status: str | None = None
    """Set where the item is not to be placed."""
    evidence: Evidence | None = None
    digest: str = ""
    arrives: bool = False
    """The item is new, and its arrival is not yet recorded."""
