"""Every served item's terms: the bundle's, and those of new and edited items as they are needed."""

import numpy as np
import scipy.sparse as sp

from ucc_model.arrays import Floats, Rows, Sparse, with_room
from ucc_model.compiled import compiled
from ucc_model.data.ids import Vocabulary
from ucc_model.data.live_catalogue import LiveCatalogue
from ucc_model.data.text import BUCKETS, TextIndex


class ItemTerms:
    def __init__(self, index: TextIndex, catalogue: LiveCatalogue, ids: Vocabulary) -> None:
        self._index, self._catalogue, self._ids = index, catalogue, ids
        by_item = index.by_item()
        self.terms: Rows = by_item.indices.astype(np.int32)
        self.weights: Floats = by_item.data
        self.spans: Rows = np.column_stack([by_item.indptr[:-1], by_item.indptr[1:]]).astype(int)
        """By item, where its terms begin and end. -1 until `read` has found them."""
        self._used = len(self.terms)

    def forget(self, row: int) -> None:
        """The item's content has changed."""
        if row < len(self.spans):
            self.spans[row] = -1

    def read(self, rows: Rows) -> None:
        """Make sure that the three arrays hold these items."""
        self.spans = with_room(self.spans, len(self._ids), fill=-1)
        if _any_unread(self.spans, rows):
            missing = rows[self.spans[rows, 0] < 0]
            texts = [self._catalogue.text(self._ids.ids[row]) for row in missing.tolist()]
            found, first = self._index.vectors(texts), self._used
            self._used += found.nnz
            self.terms = with_room(self.terms, self._used)
            self.weights = with_room(self.weights, self._used)
            self.terms[first : self._used] = found.indices
            self.weights[first : self._used] = found.data
            self.spans[missing] = first + np.column_stack([found.indptr[:-1], found.indptr[1:]])

    def of(self, rows: Rows) -> Sparse:
        """Those items x terms."""
        self.read(rows)
        begins, ends = self.spans[rows].T
        offsets = np.append(0, np.cumsum(ends - begins))
        places = np.arange(offsets[-1]) + np.repeat(begins - offsets[:-1], ends - begins)
        parts = self.weights[places], self.terms[places], offsets
        found: Sparse = sp.csr_array(parts, shape=(len(rows), BUCKETS))
        return found


@compiled
def _any_unread(spans: Rows, rows: Rows) -> bool:
    lowest = 0
    for row in rows:
        lowest = min(lowest, spans[row, 0])
    return lowest < 0
