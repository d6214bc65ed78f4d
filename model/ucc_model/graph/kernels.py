"""The steps where autograd would waste most of the time, with gradients by hand."""

from typing import Any

import torch
from torch import Tensor

from ucc_model.graph.adjacency import Adjacency, EdgeList

# Logits per chunk: what stays in a CPU's cache, and what keeps a GPU busy.
CHUNK_CELLS = {"cpu": 2**20, "cuda": 2**27}


def directions(vectors: Tensor) -> Tensor:
    """Each row at length one."""
    result: Tensor = _Directions.apply(vectors)
    return result


def edge_score_sum(vectors: Tensor, edges: Adjacency) -> Tensor:
    """The sum of eq. 1's score over all edges, in one sparse product."""
    result: Tensor = _EdgeScoreSum.apply(vectors, edges)
    return result


def edge_scores(vectors: Tensor, edges: EdgeList) -> Tensor:
    """Eq. 1's score of each edge, without gathering two vectors for each."""
    result: Tensor = _EdgeScores.apply(vectors, edges)
    return result


def block_logsumexp(
    queries: Tensor,
    keys: Tensor,
    query_rows: Tensor,
    key_rows: Tensor,
    weights: Tensor,
    temperature: float,
    dtype: torch.dtype,
) -> Tensor:
    """Sum over blocks b and their queries q of weight * log sum_k exp(q . k / temperature).

    Args:
        queries, keys: (nodes, dim) unit vectors.
        query_rows, weights: (blocks, queries per block).
        key_rows: (blocks, keys per block).
        dtype: Format of the matrix products.
    """
    result: Tensor = _BlockLogSumExp.apply(
        queries, keys, query_rows, key_rows, weights, temperature, dtype
    )
    return result


class _Directions(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor) -> Tensor:
        inverse = (vectors * vectors).sum(1, keepdim=True).clamp_(min=1e-12).rsqrt_()
        result = vectors * inverse
        ctx.save_for_backward(result, inverse)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        result, inverse = ctx.saved_tensors
        along = (gradient * result).sum(1, keepdim=True)
        return torch.addcmul(gradient, result, along, value=-1).mul_(inverse)


class _EdgeScoreSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, edges: Adjacency) -> Tensor:
        # An item with 65,504 like-minded users would overflow fp16.
        ctx.sums = edges(vectors / 256).to(vectors.dtype).mul_(256)
        return torch.dot(vectors.flatten(), ctx.sums.flatten()) / 2

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.sums * gradient, None


class _EdgeScores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, edges: EdgeList) -> Tensor:
        ctx.vectors, ctx.edges = vectors.detach(), edges
        return edges.scores(vectors)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.edges.spread(ctx.vectors, gradient), None


class _BlockLogSumExp(torch.autograd.Function):
    """Takes the gradient while each chunk of logits is still in the cache, and keeps none."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        keys: Tensor,
        query_rows: Tensor,
        key_rows: Tensor,
        weights: Tensor,
        temperature: float,
        dtype: torch.dtype,
    ) -> Tensor:
        ctx.to_queries, ctx.to_keys = torch.zeros_like(queries), torch.zeros_like(keys)
        total = queries.new_zeros(())
        step = max(1, CHUNK_CELLS[queries.device.type] // query_rows.shape[1] // key_rows.shape[1])
        for q_rows, k_rows, weight in zip(
            query_rows.split(step), key_rows.split(step), weights.split(step), strict=True
        ):
            q = torch.embedding(queries, q_rows).div_(temperature).to(dtype)
            k = torch.embedding(keys, k_rows).to(dtype)
            logits = q @ k.mT
            shares = logits.softmax(2)
            # Any one logit and its share give the log of the denominator.
            total += (weight * (logits[..., 0] - shares[..., 0].to(total.dtype).log())).sum()
            to_q = (shares @ k) * (weight / temperature).unsqueeze(2)
            to_k = shares.mT @ (q * weight.unsqueeze(2)).to(dtype)
            ctx.to_queries.index_add_(0, q_rows.flatten(), to_q.flatten(0, 1))
            ctx.to_keys.index_add_(0, k_rows.flatten(), to_k.flatten(0, 1).to(keys.dtype))
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.to_queries * gradient, ctx.to_keys * gradient, None, None, None, None, None
