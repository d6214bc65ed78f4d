"""LightGCN: a node's vector is the mean of its table row and of each propagated layer."""

from typing import Any

import torch
from torch import Tensor

from ucc_model.graph.adjacency import Adjacency


class LightGCN:
    def __init__(self, adjacency: Adjacency, layers: int, ego: float = 1.0) -> None:
        """`ego` is the weight of the table itself, beside 1 for each layer."""
        self._adjacency, self._layers, self._ego = adjacency, layers, ego

    def __call__(self, table: Tensor) -> Tensor:
        vectors: Tensor = _Symmetric.apply(table, self)
        return vectors

    def propagate(self, table: Tensor) -> Tensor:
        # Gradients are tiny, and would underflow in fp16 unless scaled up first.
        low, high = table.aminmax()
        scale = torch.maximum(-low, high).clamp(min=1e-30) / 16
        first = (table / scale).to(self._adjacency.dtype)
        total = self._adjacency(first)
        for _ in range(self._layers - 1):
            total = self._adjacency(total.add_(first))
        share = 1 / (self._layers + self._ego)
        return total.to(table.dtype).mul_(scale * share).add_(table, alpha=self._ego * share)


class _Symmetric(torch.autograd.Function):
    """Propagation is linear and symmetric, so its backward pass is its forward pass."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, network: LightGCN) -> Tensor:
        ctx.network = network
        return network.propagate(table)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.network.propagate(gradient), None
