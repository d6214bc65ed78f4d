"""The items on offer right now: the trained ones, plus placed ones, less hidden ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import Floats, Mask, Rows
from ucc_model.bundle.model import Model
from ucc_model.data.ids import Vocabulary


class Shelf:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.trained = len(model.item_vectors)
        self.items = Vocabulary(model.data.history.item_ids)
        self.shown: Mask = np.ones(len(self.items), bool)
        """By item row. False for hidden and for unlisted items."""
        self.as_trained: Mask = np.ones(self.trained, bool)
        """Shown, and with its trained vector and not a placed one."""
        self.young: set[int] = set()
        """The placed items that the cap on new items applies to."""
        self.lengths: Floats = np.zeros(0, np.float32)
        """By item row, the length of its placed vector."""
        self._slots: dict[int, int] = {}
        self._rows: Rows = np.zeros(0, np.int64)
        self._vectors = np.zeros((0, model.item_vectors.shape[1]), np.float32)

    @property
    def placed_rows(self) -> Rows:
        return self._rows[: len(self._slots)]

    @property
    def placed_vectors(self) -> Floats:
        return self._vectors[: len(self._slots)]

    def row(self, item_id: str) -> int:
        row = self.items.add(item_id)
        self.shown = _with_room(self.shown, row)
        return row

    def has_vector(self, row: int) -> bool:
        return row < self.trained or row in self._slots

    def vector(self, row: int) -> Floats:
        slot = self._slots.get(row)
        vector: Floats = self.model.item_vectors[row] if slot is None else self._vectors[slot]
        return vector

    def show(self, row: int, shown: bool) -> None:
        self.shown[row] = shown
        if row < self.trained:
            self.as_trained[row] = shown and row not in self._slots

    def place(self, row: int, vector: Floats | None, young: bool) -> None:
        """Give an item a vector over its trained one, or with None take that away."""
        self.young.discard(row)
        if vector is not None:
            slot = self._slots.setdefault(row, len(self._slots))
            self._rows = _with_room(self._rows, slot)
            self._vectors = _with_room(self._vectors, slot)
            self._rows[slot], self._vectors[slot] = row, vector
            self.lengths = _with_room(self.lengths, row)
            self.lengths[row] = np.linalg.norm(vector)
            if young:
                self.young.add(row)
        elif row in self._slots:
            slot, last = self._slots[row], len(self._slots) - 1
            self._rows[slot], self._vectors[slot] = self._rows[last], self._vectors[last]
            self._slots[int(self._rows[slot])] = slot
            del self._slots[row]
        self.show(row, bool(self.shown[row]))


def _with_room(array: NDArray[Any], index: int) -> NDArray[Any]:
    if index < len(array):
        return array
    return np.concatenate([array, np.zeros((index + 1, *array.shape[1:]), array.dtype)])
