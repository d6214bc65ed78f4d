"""The user-item graph as a symmetric operator on node vectors: users first, then items."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from model.arrays import Sparse, item_degrees, user_degrees
from model.hardware import Hardware


class Adjacency:
    """x -> D^-p A D^-p x. LightGCN's normalisation is p = 0.5."""

    def __init__(self, edges: Sparse, hardware: Hardware, power: float = 0.5) -> None:
        users, by_item = edges.shape[0], edges.T.tocsr()
        degrees = np.concatenate([user_degrees(edges), item_degrees(edges)])
        columns = np.concatenate([edges.indices + users, by_item.indices]).astype(np.int32)
        offsets = (np.cumsum(degrees) - degrees).astype(np.int32)
        scale = (np.maximum(degrees, 1) ** -power).astype(np.float32)
        weights = np.repeat(scale, degrees) * scale[columns]
        weights *= np.concatenate([edges.data, by_item.data])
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
