"""What is known of each item: the catalogue, with the fields set over HTTP laid on top."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ucc_model.arrays import Mask, Rows
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.ids import Vocabulary
from ucc_model.data.text import Text

YOUNG_SECONDS = 30 * 86_400

# Fields beside title, categories, hidden, similar_to and reach. Both are times.
REFRESHED = "refreshed"
"""The last explicit refresh, which lists an item that the catalogue lacks."""
ARRIVED = "arrived"
"""From when an item counts as young."""


class LiveCatalogue:
    def __init__(self, catalogue: Catalogue, items: Vocabulary) -> None:
        """`items` is shared with the caller, and gains each item that the catalogue names."""
        self._catalogue, self._items = catalogue, items
        self._listed = None if catalogue.listed is None else set(catalogue.listed)
        self.fields: dict[str, dict[str, Any]] = {}
        self._members: defaultdict[str, set[int]] = defaultdict(set)
        self._member_rows: dict[str, Rows] = {}
        items.add_all(catalogue.listed or ())
        for item_id, categories in catalogue.categories.items():
            for category in categories:
                self._members[category].add(items.add(item_id))

    def describe(self, item_id: str) -> dict[str, Any]:
        """All of an item's fields. It always has title, categories and hidden."""
        return {
            "title": self._catalogue.titles.get(item_id, ""),
            "categories": self._catalogue.categories.get(item_id, []),
            "hidden": False,
            **self.fields.get(item_id, {}),
        }

    def text(self, item_id: str) -> Text:
        fields = self.describe(item_id)
        return fields["title"], fields["categories"]

    def set_field(self, item_id: str, name: str, value: Any) -> None:
        if name == "categories":
            row, before = self._items.rows[item_id], self.describe(item_id)["categories"]
            for category in before:
                self._members[category].discard(row)
            for category in value:
                self._members[category].add(row)
            for category in {*before, *value}:
                self._member_rows.pop(category, None)
        self.fields.setdefault(item_id, {})[name] = value

    def is_shown(self, item_id: str) -> bool:
        fields = self.fields.get(item_id, {})
        return not fields.get("hidden") and self.is_listed(item_id, fields)

    def is_listed(self, item_id: str, fields: Mapping[str, Any]) -> bool:
        """A refresh lists an item until a catalogue from 30 days later still leaves it out."""
        if self._listed is None or item_id in self._listed:
            return True
        return bool(fields.get(REFRESHED, 0) + YOUNG_SECONDS > self._catalogue.listed_at)

    def is_vouched_for(self, item_id: str, fields: Mapping[str, Any]) -> bool:
        """Whether the shop has named the item itself, and not only its users' events."""
        return self._listed is not None or REFRESHED in fields or bool(fields.get("title"))

    def in_categories(self, categories: Iterable[str], length: int) -> Mask:
        """By item row, in a mask of that length: is in any of these."""
        mask = np.zeros(length, bool)
        for category in categories:
            if category in self._members:
                if category not in self._member_rows:
                    self._member_rows[category] = np.fromiter(self._members[category], np.int64)
                mask[self._member_rows[category]] = True
        return mask
