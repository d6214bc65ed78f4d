"""What is asked of the recommender, and what it answers. It needs no NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired, TypeAlias, TypedDict

from ucc_model.errors import UserError
from ucc_model.limits import LIST_LENGTH as LIST_LENGTH

ListKind: TypeAlias = Literal["recommend", "trending", "new", "together", "buy-again"]


@dataclass(slots=True)
class Query:
    """`syntax.py` says how conditions and rules are written."""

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
    kind: ListKind = "recommend"
    offset: int = 0
    among: Sequence[str] | None = None
    """Item ids. With them, the list holds no others."""
    where: Sequence[str] = ()
    max_per: Sequence[str] = ()
    boost: Sequence[str] = ()
    bury: Sequence[str] = ()
    pin: Sequence[str] = ()
    fields: Sequence[str] = ()
    """The names of fields and attributes to add to each entry."""
    explain: bool = False


class Entry(TypedDict):
    """It also has the query's `fields`."""

    item_id: str
    score: float
    source: str
    reason: NotRequired[str]
    because_of: NotRequired[str | None]
    """The id of the item that the reason names."""


class QueryError(UserError):
    def __init__(self, option: str, message: str) -> None:
        super().__init__(message)
        self.option = option
