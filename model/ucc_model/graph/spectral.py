"""The starting table: the graph's leading eigenvectors, which training would slowly find."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ucc_model.graph.adjacency import Adjacency

SPARE_COLUMNS = 16
ROUNDS = 4


def spectral_start(adjacency: Adjacency, noise: Tensor, dim: int) -> Tensor:
    """Randomised subspace iteration from `noise`, (nodes, dim + SPARE_COLUMNS)."""
    if len(noise) <= noise.shape[1]:
        return 0.1 * noise[:, :dim]  # too few nodes to have that many eigenvectors
    basis = noise
    for _ in range(ROUNDS):
        # A^2 (A + I)^2 damps the mirrored, negative half of a bipartite spectrum.
        smooth = adjacency(adjacency(adjacency(basis) + basis))
        basis = torch.linalg.qr(adjacency(smooth) + smooth).Q.contiguous()
    rotation = torch.linalg.eigh(basis.T @ adjacency(basis)).eigenvectors[:, -dim:]
    start: Tensor = F.normalize(basis @ rotation, dim=1) * 0.1 * dim**0.5
    return start
