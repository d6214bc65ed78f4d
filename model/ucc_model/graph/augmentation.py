"""Eq. 5 and 6: the weak and the strong view of the interaction graph."""

import numpy as np

from ucc_model.arrays import Sparse


def weak_graph(observed: Sparse, rho: float, rng: np.random.Generator) -> Sparse:
    """Eq. 5: drop each edge with probability rho."""
    kept = observed.copy()
    kept.data *= rng.random(kept.nnz) >= rho
    kept.eliminate_zeros()
    return kept


def strong_graph(observed: Sparse, generated: Sparse) -> Sparse:
    """Eq. 6: observed plus generated edges. The two never overlap."""
    return observed + generated
