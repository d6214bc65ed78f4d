"""What a query may have added to each entry: the item's fields, and the reason that it is there."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ucc_model.arrays import Rows
from ucc_model.bundle.model import Model
from ucc_model.ranking.filters import Filters
from ucc_model.ranking.query import Entry, QueryError
from ucc_model.ranking.served_items import ServedItems

OWN_FIELDS = "title", "description", "categories"
CLOSE_NEIGHBOURS, CLOSE_COSINE = 20, 0.5
"""Set by hand: a weaker link than these would not convince as a reason."""
REASONS = {
    "personal": "suits the user's taste",
    "popular": "popular",
    "similar": "has similar users",
    "new": "new, and being shown to its audience",
    "trending": "taken often just now",
    "latest": "among the latest arrivals",
    "together": "often taken with the basket's items",
    "again": "taken before",
    "pinned": "pinned to this place",
    "catalogue": "in the catalogue, with no users yet",
    "unknown": "not known to the service",
}
"""By source, where no other item explains an entry."""
_LINKED_SOURCES = "personal", "similar", "together"


def add_fields(
    entries: list[Entry], names: Sequence[str], items: ServedItems, filters: Filters
) -> None:
    """An item that lacks an attribute gets None."""
    for name in names:
        if name in Entry.__annotations__ and name != "item_id":
            raise QueryError("fields", f"Each entry has a {name!r} of its own.")
    own = [name for name in names if name in OWN_FIELDS]
    attributes = [name for name in names if name not in (*OWN_FIELDS, "item_id")]
    columns = {name: filters.column(name, "fields") for name in attributes}
    for entry in cast(list[dict[str, Any]], entries):
        described = items.catalogue.describe(entry["item_id"]) if own else {}
        for name in own:
            entry[name] = described[name]
        row = items.ids.rows.get(entry["item_id"])
        for name, column in columns.items():
            entry[name] = None if row is None else column.get(row)


class Reasons:
    """The plainest link from an entry to the user's or the basket's items.

    The ranker weighs many things at once, so this is evidence for an entry and not its whole cause.
    """

    def __init__(self, model: Model, items: ServedItems, liked: Rows, is_shop: bool) -> None:
        self._model, self._items, self._liked = model, items, set(liked.tolist())
        self._trained = liked[liked < items.trained]
        self._directions = model.directions.vectors[self._trained]
        self._together = "often bought with" if is_shop else "often taken with"

    def add(self, entries: list[Entry]) -> None:
        for entry in entries:
            reason, cause = REASONS[entry["source"]], None
            if entry["source"] in _LINKED_SOURCES:
                row = self._items.ids.rows[entry["item_id"]]
                if row in self._liked:
                    reason = REASONS["again"]
                elif entry["source"] == "together" and len(self._liked) == 1:
                    reason, cause = self._together, min(self._liked)
                elif link := self._link(row):
                    reason, cause = link
            cause_id = None if cause is None else self._items.ids.ids[cause]
            if cause_id:
                reason += f" {self._items.catalogue.describe(cause_id)['title'] or cause_id}"
            entry["reason"], entry["because_of"] = reason, cause_id

    def _link(self, row: int) -> tuple[str, int] | None:
        if row >= self._items.trained or not len(self._trained):
            return None
        for signal, words in (("together", self._together), ("neighbours", "liked by users of")):
            if arrays := self._model.signals.get(signal):
                close = arrays["rows"][row, :CLOSE_NEIGHBOURS]
                for other in close[arrays["weights"][row, :CLOSE_NEIGHBOURS] > 0].tolist():
                    if other in self._liked:
                        return words, other
        cosines = self._directions @ self._model.directions.vectors[row]
        nearest = int(np.argmax(cosines))
        return ("like", int(self._trained[nearest])) if cosines[nearest] > CLOSE_COSINE else None
