"""The FAISS inner-product index. No other module imports FAISS."""

import faiss
import numpy as np

from model.arrays import Floats, Mask, Rows


class Index:
    def __init__(self, vectors: Floats) -> None:
        self._index = faiss.IndexFlatIP(vectors.shape[1])
        self._index.add(vectors)

    def search(self, queries: Floats, k: int) -> tuple[Rows, Floats]:
        """Each query's best rows and their scores (eq. 1): k of them, or all there are."""
        scores, rows = self._index.search(queries, min(k, self._index.ntotal))
        return rows, scores

    def search_among(self, query: Floats, k: int, allowed: Mask) -> tuple[Rows, Floats]:
        bits = np.packbits(allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        among = faiss.SearchParameters()
        among.sel = selector
        scores, rows = self._index.search(query[None], k, params=among)
        found = rows >= 0  # FAISS pads with -1
        return rows[found], scores[found]
