"""The FAISS inner-product index: flat, or for many vectors approximate with exact re-scoring."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import Floats, Mask, Rows, blocks, unit
from ucc_model.ranking.selection import best_allowed, first_allowed, inner_products

# Where a flat search begins to cost more than the rest of a request.
APPROXIMATE_FROM = 400_000
"""Numbers in all the vectors together."""
# Deeper than a list, because the ranker lifts items into it from that far down.
WANTED_AGREEMENT, AGREEMENT_DEPTH, TRIAL_QUERIES = 0.995, 100, 400
FEWEST_VECTORS = 2500
"""With fewer, k-means has too few for each list."""
SPARE_HITS, BASKET_ITEMS = 10, 3
CACHE_LINE = 64


@dataclass(frozen=True)
class Index:
    vectors: Floats
    sketch: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))
    """A serialised index of 8-bit codes in inverted lists. Empty where search is flat."""
    agreement: float = 1.0
    """The measured share of the exact top 100 that a search finds."""

    @classmethod
    def build(cls, vectors: Floats, queries: Floats) -> "Index":
        """Probes as few lists as still agree with a flat search, on a sample of `queries`."""
        if vectors.size < APPROXIMATE_FROM or len(vectors) < FEWEST_VECTORS:
            return cls(vectors)
        codes = _inverted_lists(vectors)
        trial = queries[np.random.default_rng(0).permutation(len(queries))[:TRIAL_QUERIES]]
        _, exact = faiss.knn(trial, vectors, AGREEMENT_DEPTH, faiss.METRIC_INNER_PRODUCT)
        for probes in np.geomspace(4, codes.nlist, 20):
            codes.nprobe = round(probes)
            found, _ = _rescored(codes, vectors, trial, AGREEMENT_DEPTH)
            agreement = float((exact[:, :, None] == found[:, None, :]).any(axis=2).mean())
            if agreement >= WANTED_AGREEMENT:
                return cls(vectors, faiss.serialize_index(codes), agreement)
        return cls(vectors)

    @classmethod
    def for_requests(cls, items: Floats, users: Floats) -> "Index":
        """Tried on mixed baskets too, whose best items lie in more lists than a user's do."""
        rng, half = np.random.default_rng(0), TRIAL_QUERIES // 2
        baskets = unit(rng.choice(items, (half, BASKET_ITEMS))).sum(axis=1)
        return cls.build(items, np.vstack([rng.choice(users, half), baskets]))

    @cached_property
    def searcher(self) -> Any:
        if len(self.sketch):
            # A view of the sketch and not a copy, so that workers share it with the bundle.
            view = faiss.swig_ptr(self.sketch), self.sketch.size
            return faiss.read_index(faiss.ZeroCopyIOReader(*view))  # type: ignore[attr-defined]
        flat = faiss.IndexFlatIP(self.vectors.shape[1])
        flat.add(self.vectors)
        return flat

    @cached_property
    def codes(self) -> tuple[NDArray[np.int8], Floats]:
        """The vectors in 8 bits, and each column's step. They are a quarter as much to read."""
        steps = np.maximum(self.vectors.max(axis=0), -self.vectors.min(axis=0)) / 127 + 1e-12
        room = np.empty(self.vectors.size + CACHE_LINE, np.int8)
        aligned = room[-room.ctypes.data % CACHE_LINE :]  # or each row would take a line more
        codes = aligned[: self.vectors.size].reshape(self.vectors.shape)
        for block in blocks(len(codes), len(steps)):
            codes[block] = np.rint(self.vectors[block] / steps)
        return codes, steps

    def search(self, queries: Floats, k: int) -> tuple[Rows, Floats]:
        """Each query's best rows and their scores (eq. 1): k of them, or all there are."""
        k = min(k, len(self.vectors))
        if len(self.sketch):
            return _rescored(self.searcher, self.vectors, queries, k)
        scores, rows = self.searcher.search(queries, k)
        return rows, scores

    def candidates(
        self, query: Floats, k: int, allowed: Mask, few: Rows | None, spare: int
    ) -> Rows:
        """About the k best allowed rows, for a caller that scores them itself.

        Args:
            few: Under a narrow filter, the rows to look at. Otherwise FAISS searches them all.
            spare: How many more FAISS is to find, in place of those that are not allowed.
        """
        if few is None:
            _, found = self.searcher.search(query[None], min(k + spare, len(self.vectors)))
            return first_allowed(found[0], allowed, k)
        rows, (codes, steps) = few[: few.searchsorted(len(self.vectors))], self.codes
        return best_allowed(rows, inner_products(codes, rows, query * steps), allowed, k, -np.inf)

    def search_among(self, query: Floats, k: int, allowed: Mask) -> tuple[Rows, Floats]:
        """Always exact, so that a narrow filter still gives a full list."""
        rows = allowed.nonzero()[0]
        scores = _scores(self.vectors, query[None], rows[None])[0]
        best = np.argpartition(-scores, k)[:k] if k < len(rows) else np.arange(len(rows))
        best = best[np.argsort(-scores[best], kind="stable")]
        return rows[best], scores[best]


def _inverted_lists(vectors: Floats) -> Any:
    count, dim = vectors.shape
    layout = f"IVF{round(count**0.5)},SQ8"
    codes: Any = faiss.index_factory(dim, layout, faiss.METRIC_INNER_PRODUCT)
    codes.cp.max_points_per_centroid = 64
    codes.train(vectors)
    codes.add(vectors)
    return codes


def _rescored(codes: Any, vectors: Floats, queries: Floats, k: int) -> tuple[Rows, Floats]:
    _, rows = codes.search(queries, k + SPARE_HITS)
    scores = _scores(vectors, queries, rows)
    best = (-scores).argsort(axis=1)[:, :k] + np.arange(0, rows.size, rows.shape[1])[:, None]
    rows, scores = rows.take(best), scores.take(best)
    short = (rows[:, -1] < 0).nonzero()[0]  # FAISS pads with -1 where the lists hold too few
    if len(short):
        scores[short], rows[short] = faiss.knn(
            queries[short], vectors, k, faiss.METRIC_INNER_PRODUCT
        )
    return rows, scores


def _scores(vectors: Floats, queries: Floats, rows: Rows) -> Floats:
    """Each query against its own rows, without copying their vectors. Row -1 scores -inf."""
    queries, rows = np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(rows, np.int64)
    scores = np.empty(rows.shape, np.float32)
    arrays: list[Floats | Rows] = [scores, queries, np.ascontiguousarray(vectors, np.float32), rows]
    pointers = map(faiss.swig_ptr, arrays)
    faiss.fvec_inner_products_by_idx(*pointers, vectors.shape[1], *rows.shape)  # type: ignore[attr-defined]
    return scores
