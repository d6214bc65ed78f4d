"""What is asked of the recommender, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from ucc_model.limits import LIST_LENGTH as LIST_LENGTH


@dataclass(slots=True)
class Query:
    user_id: str | None = None
    basket: Sequence[str] = ()
    """Item ids, oldest first. They count as the user's latest likes, for this list only."""
    similar_to: str | None = None
    """An item id. With one, the list holds items like it."""
    k: int = LIST_LENGTH
    exclude: Sequence[str] = ()
    category: Sequence[str] = ()
    include_seen: bool = False
    now: float | None = None
    """Unix seconds, to judge what still counts as seen. None is the present."""


class Entry(TypedDict):
    item_id: str
    score: float
    source: str
