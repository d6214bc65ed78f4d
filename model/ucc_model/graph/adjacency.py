"""The user-item graph as a symmetric operator on node vectors: users first, then items."""

import warnings

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ucc_model.arrays import Floats, Rows, Sparse, item_degrees, user_degrees
from ucc_model.graph.hardware import Hardware


class Adjacency:
    """x -> D^-p A D^-p x. LightGCN's normalisation is p = 0.5."""

    def __init__(self, edges: Sparse, hardware: Hardware, power: float = 0.5) -> None:
        columns, offsets, degrees, values = _layout(edges)
        scale = (np.maximum(degrees, 1) ** -power).astype(np.float32)
        weights = values * np.repeat(scale, degrees) * scale[columns]
        self.dtype = hardware.sparse
        self._columns = torch.as_tensor(columns, device=hardware.device)
        self._offsets = torch.as_tensor(offsets, device=hardware.device)
        self._weights = torch.as_tensor(weights).to(hardware.device, self.dtype)

    def __call__(self, vectors: Tensor) -> Tensor:
        # Several times faster than torch.sparse, and it takes 16-bit tables.
        return F.embedding_bag(
            self._columns,
            vectors.to(self.dtype),
            self._offsets,
            mode="sum",
            per_sample_weights=self._weights,
        )


class EdgeList:
    """Eq. 1 on each edge and on nothing else, and the reverse of that."""

    def __init__(self, edges: Sparse, device: torch.device) -> None:
        self.users = edges.shape[0]
        numbered = edges.astype(np.float64)
        numbered.data = np.arange(edges.nnz, dtype=np.float64)
        numbers = np.concatenate([numbered.data, numbered.T.tocsr().data]).astype(np.int64)
        self._numbers = torch.as_tensor(numbers, device=device)
        self._columns, self._offsets = (
            torch.as_tensor(a, device=device) for a in _layout(edges)[:2]
        )
        self._shape = edges.shape
        self._by_user = self._offsets[: self.users + 1], self._columns[: edges.nnz] - self.users

    def scores(self, vectors: Tensor) -> Tensor:
        zeros = vectors.new_zeros(len(self._by_user[1]))
        with warnings.catch_warnings(action="ignore"):  # that CSR tensors are in beta
            pattern = torch.sparse_csr_tensor(
                *self._by_user, zeros, self._shape, check_invariants=False
            )
        users, items = vectors[: self.users], vectors[self.users :]
        scores: Tensor = torch.sparse.sampled_addmm(pattern, users, items.T).values()
        return scores

    def spread(self, vectors: Tensor, weights: Tensor) -> Tensor:
        """For each node, the sum of its neighbours' vectors, each times its edge's weight."""
        return F.embedding_bag(
            self._columns,
            vectors,
            self._offsets,
            mode="sum",
            per_sample_weights=weights[self._numbers],
        )


def _layout(edges: Sparse) -> tuple[Rows, Rows, Rows, Floats]:
    """Columns, offsets, degrees and values of the symmetric adjacency's rows."""
    by_item = edges.T.tocsr()
    degrees = np.concatenate([user_degrees(edges), item_degrees(edges)])
    columns = np.concatenate([edges.indices + edges.shape[0], by_item.indices]).astype(np.int32)
    offsets = (np.cumsum(degrees) - degrees).astype(np.int32)
    return columns, offsets, degrees, np.concatenate([edges.data, by_item.data])
