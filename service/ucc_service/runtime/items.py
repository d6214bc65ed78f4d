"""What is known of each item: the catalogue, with the fields set over HTTP laid on top."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ucc_model.arrays import Mask, Rows
from ucc_model.data.catalogue import Catalogue
from ucc_model.ranking.served_items import Shelf

YOUNG_SECONDS = 30 * 86_400

# Fields beside title, categories, hidden, similar_to and reach. Both are times.
REFRESHED = "refreshed"
"""The last explicit refresh, which lists an item that the catalogue lacks."""
ARRIVED = "arrived"
"""From when an item counts as young."""


class Items:
    def __init__(self, shelf: Shelf, catalogue: Catalogue) -> None:
        self._shelf, self._catalogue = shelf, catalogue
        self._listed = None if catalogue.listed is None else set(catalogue.listed)
        self.fields: dict[str, dict[str, Any]] = {}
        self._members: defaultdict[str, set[int]] = defaultdict(set)
        self._member_rows: dict[str, Rows] = {}
        for item_id in catalogue.listed or ():
            shelf.row(item_id)
        for item_id, categories in catalogue.categories.items():
            for category in categories:
                self._members[category].add(shelf.row(item_id))
        for item_id in shelf.items.ids[: shelf.trained] if self._listed is not None else ():
            self.update_shown(item_id)

    def describe(self, item_id: str) -> dict[str, Any]:
        return {
            "title": self._catalogue.titles.get(item_id, ""),
            "categories": self._catalogue.categories.get(item_id, []),
            "hidden": False,
            **self.fields.get(item_id, {}),
        }

    def set_field(self, item_id: str, name: str, value: Any) -> None:
        if name == "categories":
            row, before = self._shelf.row(item_id), self.describe(item_id)["categories"]
            for category in before:
                self._members[category].discard(row)
            for category in value:
                self._members[category].add(row)
            for category in {*before, *value}:
                self._member_rows.pop(category, None)
        self.fields.setdefault(item_id, {})[name] = value
        self.update_shown(item_id)

    def update_shown(self, item_id: str) -> None:
        fields = self.fields.get(item_id, {})
        shown = not fields.get("hidden") and self.is_listed(item_id, fields)
        self._shelf.show(self._shelf.row(item_id), shown)

    def is_listed(self, item_id: str, fields: Mapping[str, Any]) -> bool:
        """A refresh lists an item until a catalogue from 30 days later still leaves it out."""
        if self._listed is None or item_id in self._listed:
            return True
        return bool(fields.get(REFRESHED, 0) + YOUNG_SECONDS > self._catalogue.listed_at)

    def within(self, categories: Iterable[str]) -> Mask:
        """By item row: is in any of these."""
        mask = np.zeros(len(self._shelf.items), bool)
        for category in categories:
            if category in self._members:
                if category not in self._member_rows:
                    self._member_rows[category] = np.fromiter(self._members[category], np.int64)
                mask[self._member_rows[category]] = True
        return mask
