"""Eq. 7-9. Losses are means where the paper has sums, so mu carries across data sizes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ucc_model.graph.adjacency import Adjacency, EdgeList
from ucc_model.graph.kernels import block_logsumexp, edge_score_sum, edge_scores


def consistency_loss(
    weak: Tensor, strong: Tensor, blocks: Tensor, tau: float, dtype: torch.dtype
) -> Tensor:
    """Eq. 7: pull a node's two views together, against the other nodes of its block.

    Args:
        weak, strong: (nodes, dim) unit vectors of all users, or of all items.
        blocks: (blocks, size) rows that cover the nodes. One block is the paper's full sum.
    """
    weights = weak.new_full(blocks.shape, 1 / blocks.numel())
    push = block_logsumexp(weak, strong, blocks, blocks, weights, tau, dtype)
    return push - torch.dot(weak.flatten(), strong.flatten()) / (tau * len(weak))


def bpr_loss(vectors: Tensor, table: Tensor, triples: Tensor, l2: float) -> Tensor:
    """Eq. 8 on `triples`: (3, batch) node rows of a user, a seen item and an unseen item."""
    user, seen, unseen = F.embedding(triples, vectors)
    margin = (user * (seen - unseen)).sum(1)
    penalty = table.square().sum(1).index_select(0, triples.flatten()).sum() / triples.shape[1]
    return -F.logsigmoid(margin).mean() + l2 * penalty


def softmax_loss(
    unit: Tensor,
    positives: Adjacency,
    activity: Tensor,
    user_blocks: Tensor,
    negatives: Tensor,
    temperature: float,
    dtype: torch.dtype,
) -> Tensor:
    """Eq. 8 with many negatives: sampled softmax on cosines, averaged over every edge.

    Args:
        unit: (nodes, dim) unit vectors, users first.
        positives: The edges, not normalised.
        activity: (users,) each user's number of edges.
        user_blocks: (blocks, size) user rows. A block shares one row of `negatives`.
        negatives: (blocks, count) item rows.
    """
    users, items = unit.split([len(activity), len(unit) - len(activity)])
    weights = activity[user_blocks]
    push = block_logsumexp(
        users, items, user_blocks, negatives, weights / weights.sum(), temperature, dtype
    )
    return push - edge_score_sum(unit, positives) / (temperature * activity.sum())


def squared_loss(vectors: Tensor, users: slice, edges: EdgeList, confidence: Tensor) -> Tensor:
    """In place of eq. 8 on dense data: ALS's weighted squared error, summed over all pairs.

    An edge should score 1, with its weight in `confidence`, and any other pair 0. Gram matrices
    give the sum over all pairs of `users`, which is then corrected for their `edges`.
    """
    own, items = vectors[users], vectors[edges.users :]
    scores = edge_scores(vectors, edges)
    on_edges: Tensor = confidence * (1 - scores).square() - scores.square()
    return ((own.T @ own) * (items.T @ items)).sum() + on_edges.sum()


def total_loss(recommendation: Tensor, consistency: Tensor, mu: float) -> Tensor:
    """Eq. 9."""
    return recommendation + mu * consistency
