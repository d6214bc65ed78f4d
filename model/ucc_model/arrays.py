"""Array types, and the few array routines that several parts of the method share."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Rows: TypeAlias = NDArray[np.signedinteger[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = "sp.csr_array[np.float32]"
Arrays: TypeAlias = dict[str, NDArray[Any]]

NO_ROWS: Rows = np.zeros(0, np.int64)

# Scores are made in blocks of about this many cells, so nothing holds users x items.
BLOCK_CELLS = 4_000_000


def edge_matrix(rows: Rows, columns: Rows, shape: tuple[int, int]) -> Sparse:
    """A 0/1 matrix with a one for each distinct pair."""
    ones = np.ones(len(rows), np.float32)
    edges = sp.csr_array((ones, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)
    edges.data[:] = 1
    return edges


def row_of(matrix: Sparse, row: int) -> Rows:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def holds(edges: Sparse, lists: Rows) -> Mask:
    """Whether each row of `edges` has each entry of the same row of `lists`. It never has -1."""
    owners = np.repeat(np.arange(len(lists)), lists.shape[1])
    found: Mask = edges[owners, lists.ravel()].reshape(lists.shape) > 0
    return found & (lists >= 0)


def user_degrees(edges: Sparse) -> Rows:
    return np.diff(edges.indptr)


def item_degrees(edges: Sparse) -> Rows:
    return np.bincount(edges.indices, minlength=edges.shape[1])


def unit(vectors: Floats) -> Floats:
    """Each vector at length one; a zero vector stays zero."""
    lengths: Floats = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, 1e-12)


def with_room(array: NDArray[Any], length: int, fill: float = 0) -> NDArray[Any]:
    """The array, or a copy with at least `length` rows and a quarter to spare."""
    if length <= len(array):
        return array
    grown = np.zeros((length + length // 4, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    if fill:
        grown[len(array) :] = fill
    return grown


def blocks(rows: int, width: int) -> list[slice]:
    step = max(1, BLOCK_CELLS // max(1, width))
    return [slice(first, min(first + step, rows)) for first in range(0, rows, step)]


def top_columns(scores: Floats, k: int) -> Rows:
    """The columns of each row's k largest scores, best first."""
    rows, width = scores.shape
    k = min(k, width)
    depth = int((width / max(k, 1)) ** 0.5)
    if depth < 4:
        return np.argsort(-scores, axis=1, kind="stable")[:, :k]
    # The k best scores lie in the k stripes with the best maxima, and a maximum is far
    # cheaper than a partition.
    stripes = width // depth
    maxima = scores[:, : stripes * depth].reshape(rows, depth, stripes).max(axis=1)
    best = np.argpartition(-maxima, k - 1, axis=1)[:, :k]
    striped = (best[:, :, None] + stripes * np.arange(depth)).reshape(rows, k * depth)
    columns = np.hstack([striped, np.tile(np.arange(stripes * depth, width), (rows, 1))])
    kept = np.argpartition(-np.take_along_axis(scores, columns, 1), k - 1, axis=1)[:, :k]
    columns = np.take_along_axis(columns, kept, 1)
    order = np.argsort(-np.take_along_axis(scores, columns, 1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1)


@dataclass(frozen=True)
class Lists:
    """Rows of unequal length that keep their order, which a sparse matrix does not."""

    offsets: Rows
    values: Rows

    @classmethod
    def group(cls, owners: Rows, values: Rows, count: int) -> "Lists":
        offsets = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=count))])
        return cls(offsets, values[np.argsort(owners, kind="stable")].astype(np.int32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Rows:
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def owners(self) -> Rows:
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))

    def where(self, kept: Mask) -> "Lists":
        return Lists.group(self.owners()[kept], self.values[kept], len(self))

    def edges(self, columns: int, weights: Floats | None = None) -> Sparse:
        """As a sparse matrix. No list may hold a value twice."""
        data = np.ones(len(self.values)) if weights is None else weights
        parts = data.astype(np.float32), self.values.astype(np.int32), self.offsets.astype(np.int32)
        matrix: Sparse = sp.csr_array(parts, shape=(len(self), columns), dtype=np.float32)
        matrix.sort_indices()
        return matrix
