"""Finds each item's neighbours, from who takes which items together."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import faiss
import numpy as np
import scipy.linalg
import scipy.sparse as sp

from ucc_model.arrays import (
    BLOCK_CELLS,
    Floats,
    Rows,
    Sparse,
    item_degrees,
    top_columns,
    user_degrees,
)

# The powers below and the ridge were chosen on validation splits of MovieLens and Online Retail.
REGRESSED_ITEMS, RIDGE = 4000, 47


@dataclass(frozen=True)
class Neighbours:
    """(items, count) tables, best first, padded with weight 0."""

    rows: Rows
    weights: Floats


def find_neighbours(edges: Sparse, count: int) -> Neighbours:
    """Cosine similarity of items' users, where a very active user counts for less."""
    items = edges.shape[1]
    activity = np.maximum(user_degrees(edges), 1).astype(np.float32)
    scale = sp.diags_array(np.maximum(item_degrees(edges), 1).astype(np.float32) ** -0.5)
    weighted = (sp.diags_array(activity**-0.375) @ edges @ scale).tocsr()
    by_item = weighted.T.tocsr()
    found = Neighbours(np.zeros((items, count), np.int32), np.zeros((items, count), np.float32))

    def fill(block: Rows) -> None:
        similar = by_item[block] @ weighted
        sizes = np.diff(similar.indptr)
        similar.data[similar.indices == np.repeat(block, sizes)] = 0
        present = np.arange(max(count, sizes.max())) < sizes[:, None]
        weights, rows = np.zeros(present.shape, np.float32), np.zeros(present.shape, np.int32)
        weights[present], rows[present] = similar.data, similar.indices
        best = top_columns(weights, count)
        found.rows[block] = np.take_along_axis(rows, best, 1)
        found.weights[block] = np.take_along_axis(weights, best, 1)

    # Items with about as many co-occurrences share a block, so that little of it is padding.
    widths = np.clip(edges.T @ activity, count, max(count, items))
    order = np.argsort(widths)
    block_numbers = np.cumsum(widths[order], dtype=np.float64) // BLOCK_CELLS
    with ThreadPoolExecutor(min(8, faiss.omp_get_max_threads())) as pool:
        list(pool.map(fill, np.split(order, np.flatnonzero(np.diff(block_numbers)) + 1)))
    return found


def regress_neighbours(edges: Sparse, count: int) -> Neighbours:
    """Each item's largest weights in a ridge regression on the others (Steck's EASE).

    Better than cosines on dense data. Its cost is cubic, so only popular items get neighbours.
    """
    items = edges.shape[1]
    popular = np.argsort(-item_degrees(edges), kind="stable")[:REGRESSED_ITEMS]
    by_activity = sp.diags_array(np.maximum(user_degrees(edges), 1) ** -0.3)
    weighted = (by_activity @ edges).tocsr()[:, popular]
    weighted.data /= np.sqrt(np.mean(weighted.data**2))
    gram = (weighted.T @ weighted).astype(np.float32).toarray()
    gram[np.diag_indices_from(gram)] += RIDGE * gram.diagonal().mean() ** 0.5
    inverse = scipy.linalg.inv(gram, overwrite_a=True)
    weights = np.maximum(-inverse / inverse.diagonal(), 0)
    best = top_columns(weights, count)
    found = Neighbours(np.zeros((items, count), np.int32), np.zeros((items, count), np.float32))
    found.rows[popular, : best.shape[1]] = popular[best]
    found.weights[popular, : best.shape[1]] = np.take_along_axis(weights, best, 1)
    return found
