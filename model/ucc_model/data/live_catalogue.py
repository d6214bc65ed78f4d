"""What is known of each item: the catalogue, with the fields set over HTTP laid on top."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from typing import Any

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.data.attribute_values import Value
from ucc_model.data.attributes import Column, values_of
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.ids import Vocabulary
from ucc_model.data.text import Text, traits_of

YOUNG_SECONDS = 30 * 86_400

ATTRIBUTE = "attributes."
"""An attribute's field has this before its name. The value None removes it."""

REMOVED = "removed"
"""The value of `hidden` for an item that look-ups leave out too."""

# Fields that no request sets by name. Both are times.
REFRESHED = "refreshed"
"""When a request last added the item, which lists it though the items file lacks it."""
ARRIVED = "arrived"
"""From when an item counts as young."""


def is_content(name: str, value: Any) -> bool:
    """Whether setting a field can change the item's `Text`."""
    if name.startswith(ATTRIBUTE):
        return not isinstance(value, bool | int | float)
    return name in ("title", "description", "categories", "vector")


class LiveCatalogue:
    def __init__(self, catalogue: Catalogue, items: Vocabulary) -> None:
        """`items` is shared with the caller, and gains each item that the catalogue names."""
        self._catalogue, self._items = catalogue, items
        self._listed = None if catalogue.listed is None else set(catalogue.listed)
        self.fields: dict[str, dict[str, Any]] = {}
        self._members: defaultdict[str, set[int]] = defaultdict(set)
        self._member_rows: dict[str, Rows] = {}
        self.categories_version = 0
        """It changes with each edit of an item's categories."""
        items.add_all(catalogue.listed or ())
        for item_id, categories in catalogue.categories.items():
            for category in categories:
                self._members[category].add(items.add(item_id))
        self.attributes = catalogue.attributes.by_row(items)
        self._vectors = dict(catalogue.vectors)
        self.vector_lengths = Counter(map(len, self._vectors.values()))

    def describe(self, item_id: str) -> dict[str, Any]:
        """Its fields but attributes and vector: always title, description, categories, hidden."""
        return {
            "title": self._catalogue.titles.get(item_id, ""),
            "description": self._catalogue.descriptions.get(item_id, ""),
            "categories": self._catalogue.categories.get(item_id, []),
            "hidden": False,
            **self.fields.get(item_id, {}),
        }

    def attributes_of(self, item_id: str) -> dict[str, Value]:
        row = self._items.rows.get(item_id)
        return {} if row is None else values_of(self.attributes, row)

    def vector(self, item_id: str) -> Floats | None:
        """The shop's own embedding of the item."""
        return self._vectors.get(item_id)

    def text(self, item_id: str, edits: Mapping[str, Any] | None = None) -> Text:
        """With `edits`, as it will be once those fields are set."""
        fields, attributes = (
            {**self.describe(item_id), **(edits or {})},
            self.attributes_of(item_id),
        )
        for name, value in (edits or {}).items():
            if name.startswith(ATTRIBUTE):
                attributes[name.removeprefix(ATTRIBUTE)] = value
        vector = fields.get("vector", self.vector(item_id))
        return Text(
            fields["title"],
            fields["categories"],
            fields["description"],
            traits_of(attributes),
            None if vector is None or not len(vector) else np.asarray(vector, np.float32),
        )

    def set_field(self, item_id: str, name: str, value: Any) -> None:
        if name.startswith(ATTRIBUTE):
            self._set_attribute(item_id, name.removeprefix(ATTRIBUTE), value)
            return
        if name == "vector":
            self._set_vector(item_id, value)
            return
        if name == "categories":
            row, before = self._items.rows[item_id], self.describe(item_id)["categories"]
            for category in before:
                self._members[category].discard(row)
            for category in value:
                self._members[category].add(row)
            for category in {*before, *value}:
                self._member_rows.pop(category, None)
            self.categories_version += 1
        self.fields.setdefault(item_id, {})[name] = value

    def _set_attribute(self, item_id: str, name: str, value: Value | None) -> None:
        if name not in self.attributes:
            self.attributes[name] = Column()
        self.attributes[name].set(self._items.rows[item_id], value)

    def _set_vector(self, item_id: str, numbers: list[float]) -> None:
        """An empty one removes it."""
        if (before := self._vectors.pop(item_id, None)) is not None:
            self.vector_lengths[len(before)] -= 1
        if len(numbers):
            self._vectors[item_id] = np.array(numbers, np.float32)
            self.vector_lengths[len(numbers)] += 1

    def is_shown(self, item_id: str) -> bool:
        fields = self.fields.get(item_id, {})
        return not fields.get("hidden") and self.is_listed(item_id, fields)

    def is_removed(self, item_id: str) -> bool:
        return item_id in self.fields and self.fields[item_id].get("hidden") == REMOVED

    def is_described(self, item_id: str) -> bool:
        """Whether the stored catalogue says that there is such an item."""
        known = self._catalogue
        return self._listed is not None or item_id in known.titles or item_id in known.categories

    def search(self, text: str) -> list[str]:
        """The ids of the items whose id or title has each word, whatever the case.

        The item with exactly that id is first, and the others are in the order of their ids.
        """
        words, titles, edits = text.casefold().split(), self._catalogue.titles, self.fields
        found = []
        for item_id in self._items.ids:
            title = edits.get(item_id, {}).get("title", titles.get(item_id, ""))
            if all(map(f"{item_id} {title}".casefold().__contains__, words)):
                found.append(item_id)
        return sorted(filterfalse(self.is_removed, found), key=lambda id_: (id_ != text, id_))

    def is_listed(self, item_id: str, fields: Mapping[str, Any]) -> bool:
        """One that a request added is listed until a file drops it, or lacks it 30 days later."""
        if self._listed is None or item_id in self._listed:
            return True
        dropped = self._catalogue.dropped.get(item_id, 0)
        since = max(dropped, self._catalogue.listed_at - YOUNG_SECONDS)
        return bool(fields.get(REFRESHED, 0) > since)

    @property
    def has_listing(self) -> bool:
        return self._listed is not None

    def is_due_for_listing(self, item_id: str, is_named: bool) -> bool:
        """Whether a request must set REFRESHED. Unless it `is_named` for that, it only renews."""
        fields = self.fields.get(item_id, {})
        if item_id in (self._listed or ()) or fields.get(REFRESHED, 0) > self._catalogue.listed_at:
            return False
        return is_named or (REFRESHED in fields and self.is_listed(item_id, fields))

    def knows(self, item_id: str) -> bool:
        """Whether the shop has listed or described the item before."""
        if item_id in (self._listed or ()) or item_id in self._catalogue.dropped:
            return True
        return not self.text(item_id).is_blank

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
