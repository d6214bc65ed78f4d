"""What the user can say about a file where the file itself does not settle it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    """Fields that begin with `item_` are for the items file."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Column names by role. `none` leaves a role out."""
    item_columns: Mapping[str, str] = field(default_factory=dict)
    date_order: str | None = None
    rating_scale: str | None = None
    guest_id: str | None = None
    separator: str | None = None
    item_separator: str | None = None
    header: str | None = None
    """Comma-joined names for the columns of a file that has no header row."""
    item_header: str | None = None
    query: str | None = None
    item_query: str | None = None
    afresh: bool = False
    """Whether to do without the options that are remembered from the last training."""
    made_for: Sequence[str] = ()
    """Options that are remembered apply only to a file that has all of these columns."""
    item_made_for: Sequence[str] = ()
