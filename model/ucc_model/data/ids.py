"""Ids are opaque text outside, and rows inside."""

import hashlib
from collections.abc import Iterable
from itertools import repeat

import numpy as np

from ucc_model.arrays import Rows


class Vocabulary:
    """Two-way map between ids and rows."""

    def __init__(self, distinct_ids: Iterable[str] = ()) -> None:
        self.ids = list(distinct_ids)
        self.rows = dict(zip(self.ids, range(len(self.ids)), strict=True))

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, id_: str) -> int:
        """The row of `id_`, which is new if the id is."""
        row = self.rows.setdefault(id_, len(self.ids))
        if row == len(self.ids):
            self.ids.append(id_)
        return row

    def add_all(self, ids: Iterable[str]) -> Rows:
        return np.fromiter(map(self.add, ids), np.int32)

    def translate(self, ids: list[str], column: Rows) -> Rows:
        """From rows of another list of ids to rows of this one, adding those that are used."""
        if len(column) < max(len(ids), 100):
            return self.add_all([ids[row] for row in column.tolist()])
        firsts = np.full(len(ids), len(column))
        np.minimum.at(firsts, column, np.arange(len(column)))
        used = np.argsort(firsts)[: np.count_nonzero(firsts < len(column))]
        rows = np.fromiter(map(self.rows.get, ids, repeat(-1)), np.int32, len(ids))
        new = used[rows[used] < 0]
        rows[new] = self.add_all([ids[row] for row in new.tolist()])
        return rows[column]

    def find(self, ids: Iterable[str]) -> list[int]:
        """The rows of those ids that are known."""
        rows = list(map(self.rows.get, ids))  # in one call, their waits for memory overlap
        return [row for row in rows if row is not None]


def erasure_digest(user_id: str) -> str:
    """What is kept of an erased user: enough to know the id again, but not the id."""
    return hashlib.sha256(user_id.encode()).hexdigest()
