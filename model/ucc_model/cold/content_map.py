"""The map from an item's content to its direction and popularity: a ridge regression."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from ucc_model.arrays import Floats, Rows, Sparse, user_degrees

# These were chosen on a tenth of Online Retail's and MovieLens's items.
RIDGE = 1.0
HALF_TRUSTED_USERS = 5
"""An item with this many users counts half as much as one with very many."""
USUAL_BLEND = 0.3, 0.1, 0.1, 0.7, 3.0

STEPS = 12
MOST_ITEMS = 30_000
"""The map learns from this many of the most popular items, which bounds its cost."""


@dataclass(frozen=True)
class ContentMap:
    terms: Rows
    """The buckets that it knows, in order."""
    weights: Floats
    """(terms, dim + 1), in 16 bits: towards the direction, and then the logarithm of popularity."""
    mean: Floats
    """(dim + 1,)"""
    blend: Floats = field(default_factory=lambda: np.array(USUAL_BLEND, np.float32))
    """The weight of each of `by_content.features`, when a user's untrained items are ranked."""

    @classmethod
    def fit(cls, texts: Sparse, directions: Floats, degrees: Rows) -> "ContentMap":
        """From some items' terms, unit vectors and numbers of users."""
        described = np.flatnonzero((user_degrees(texts) > 0) & (degrees > 0))
        rows = described[np.argsort(-degrees[described], kind="stable")[:MOST_ITEMS]]
        targets = np.column_stack([directions[rows], np.log(degrees[rows])]).astype(np.float32)
        trust = (degrees[rows] / (degrees[rows] + HALF_TRUSTED_USERS)).astype(np.float32)
        mean = trust @ targets / max(trust.sum(), 1e-6)
        terms, compact = _over_used_terms(texts[rows])
        weights = _solve_ridge(compact, targets - mean, RIDGE / trust)
        return cls(terms, weights.astype(np.float16), mean)

    def predict(self, texts: Sparse) -> tuple[Floats, Floats]:
        """Directions and log popularity. A direction is zero if none of the terms is known.

        It is shorter than one as far as items with such content differ.
        """
        used, compact = _over_used_terms(texts)
        known = np.isin(used, self.terms, kind="table")
        weights = np.zeros((len(used), len(self.mean)), np.float32)
        weights[known] = self.weights[np.searchsorted(self.terms, used[known])]
        predicted = compact @ weights + self.mean
        is_known = abs(compact) @ known > 0
        return predicted[:, :-1] * is_known[:, None], predicted[:, -1]


def _over_used_terms(texts: Sparse) -> tuple[Rows, Sparse]:
    used, columns = np.unique(texts.indices, return_inverse=True)
    parts = texts.data, columns, texts.indptr
    return used, sp.csr_array(parts, shape=(texts.shape[0], len(used)))


def _solve_ridge(texts: Sparse, targets: Floats, ridges: Floats) -> Floats:
    """By conjugate gradients on the dual, all columns at once. SciPy's takes one at a time.

    A step costs as much as the items have terms, and no items x items matrix is made.
    """
    by_term = texts.T.tocsr()
    dual, residual, search = np.zeros_like(targets), targets.copy(), targets.copy()
    error = np.vecdot(residual.T, residual.T) + 1e-20
    for _ in range(STEPS):
        product = texts @ (by_term @ search) + ridges[:, None] * search
        step = error / (np.vecdot(search.T, product.T) + 1e-20)
        dual += step * search
        residual -= step * product
        error, before = np.vecdot(residual.T, residual.T) + 1e-20, error
        search = residual + error / before * search
    weights: Floats = by_term @ dual
    return weights
