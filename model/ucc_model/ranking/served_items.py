"""The items on offer right now: the trained ones, plus later ones, less hidden ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows, with_room
from ucc_model.bundle.model import Model
from ucc_model.cold.item_terms import ItemTerms
from ucc_model.data.attribute_values import GROUP
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.clock import Likes
from ucc_model.data.ids import Vocabulary
from ucc_model.data.live_catalogue import ARRIVED, ATTRIBUTE, LiveCatalogue, is_content

EARNED_FROM = 4
"""From this many users, a ranker with a clock may list an item that training never saw. Fewer
would let one or two people put any id on show."""


class ServedItems:
    """Trained items take the first rows. The masks may be longer than `ids`."""

    def __init__(self, model: Model, catalogue: Catalogue) -> None:
        self._model, self.trained = model, len(model.item_ids)
        self.ids = Vocabulary(model.item_ids)
        self.catalogue = LiveCatalogue(catalogue, self.ids)
        self.shown: Mask = np.zeros(0, bool)
        """Listed, and not hidden."""
        self.eligible: Mask = np.zeros(0, bool)
        """Shown, and it has a vector or has earned its place."""
        self.rankable: Mask = np.zeros(0, bool)
        """Eligible, and trained or has earned its place. The other eligible items go to their
        audience, and to lists that nothing else can fill."""
        self.described: Mask = np.zeros(0, bool)
        """The shop has said what it is. If shown, it ends a filtered list though not eligible."""
        self.arrived: Floats = np.zeros(0)
        """When it was placed as new, or 0."""
        self.placed: dict[int, Floats] = {}
        """By row, the direction that a refresh gave an item."""
        self.version = 0
        """It rises when an item is placed or edited, but not for a number such as its price."""
        self.masks_version = self.arrivals_version = 0
        """These rise only when one of the four masks changes, and when `arrived` does."""
        self.terms = ItemTerms(model.text, self.catalogue, self.ids)
        self._likers: Rows = np.zeros(0, np.int64)
        self._known = 0
        self._take_in_new_ids()

    def __len__(self) -> int:
        return len(self.ids)

    def row(self, item_id: str) -> int:
        """The item's row, which is new if the item is."""
        row = self.ids.add(item_id)
        self._take_in_new_ids()
        return row

    def has_vector(self, row: int) -> bool:
        return row < self.trained or row in self.placed

    def have_earned(self, rows: Rows) -> Mask:
        """Beside the rows: is trained, or has enough users for a ranker to list it."""
        earned: Mask = (rows < self.trained) | (self._likers[rows] >= EARNED_FROM)
        return earned

    def direction(self, row: int) -> Floats:
        """The item's vector at length one: the placed one, if it has that."""
        placed = self.placed.get(row)
        return self._model.directions.vectors[row] if placed is None else placed

    def set_field(self, item_id: str, name: str, value: Any) -> None:
        row = self.row(item_id)
        self.catalogue.set_field(item_id, name, value)
        changes_content = is_content(name, value)
        if changes_content:
            self.terms.forget(row)
        if changes_content or name == ATTRIBUTE + GROUP or not name.startswith(ATTRIBUTE):
            self.version += 1
        if name == ARRIVED:
            self.arrived[row] = value
            self.arrivals_version += 1
        elif name != "hidden":
            self._mark(self.described, row, True)
        if name.startswith(ATTRIBUTE):
            return
        self._mark(self.shown, row, self.catalogue.is_shown(item_id))
        self._update([row])

    def show_all_trained(self) -> None:
        for mask in (self.shown, self.eligible, self.rankable):
            mask[: self.trained] = True
        self.masks_version += 1

    def place(self, row: int, direction: Floats | None) -> None:
        """Give an item a direction, or with None take it away."""
        self.version += 1
        if direction is None:
            self.placed.pop(row, None)
        else:
            self.placed[row] = direction
        self._update([row])

    def observe(self, likes: Likes) -> None:
        self._take_in_new_ids()
        untrained = likes.item[likes.is_first & (likes.item >= self.trained)]
        if self._model.has_clock and len(untrained):
            np.add.at(self._likers, untrained, 1)
            self._update(set(untrained.tolist()))

    def _take_in_new_ids(self) -> None:
        first, last = self._known, len(self.ids)
        if first == last:
            return
        self.masks_version += 1
        self._known, self._likers = last, with_room(self._likers, last)
        by_row = self.shown, self.eligible, self.rankable, self.described, self.arrived
        self.shown, self.eligible, self.rankable, self.described, self.arrived = (
            with_room(each, last) for each in by_row
        )
        self.described[first:last] = list(
            map(self.catalogue.is_described, self.ids.ids[first:last])
        )
        self.shown[first:last] = list(map(self.catalogue.is_shown, self.ids.ids[first:last]))
        trained = slice(first, self.trained)
        self.eligible[trained] = self.rankable[trained] = self.shown[trained]

    def _update(self, rows: Iterable[int]) -> None:
        for row in rows:
            earned = row < self.trained or self._likers[row] >= EARNED_FROM
            self._mark(self.rankable, row, self.shown[row] and earned)
            self._mark(self.eligible, row, self.shown[row] and (earned or row in self.placed))

    def _mark(self, mask: Mask, row: int, value: bool) -> None:
        if mask[row] != value:
            mask[row] = value
            self.masks_version += 1
