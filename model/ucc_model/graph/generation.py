"""Eq. 2-4: uncertainty-aware interaction generation, for the trainer and for cold-refresh."""

import numpy as np

from ucc_model.arrays import (
    Floats,
    Rows,
    Sparse,
    blocks,
    edge_matrix,
    holds,
    top_columns,
    user_degrees,
)
from ucc_model.data.popularity import popularity_share
from ucc_model.ranking.index import Index

SAMPLED_USERS = 2000


def certainty(unit_items: Floats, unit_users: Floats) -> Floats:
    """Eq. 2, items x users. The sign is kept: |cosine| would admit users who dislike the item."""
    return unit_items @ unit_users.T


def overall_certainty(certainties: Floats) -> Floats:
    """Eq. 3 on the cosine's own scale. The mean score is negative for about half the items."""
    means: Floats = np.abs(certainties).mean(axis=1)
    return means


def mean_scores(items: Floats, users: Floats) -> Floats:
    """Eq. 3 as printed."""
    means: Floats = items @ users.mean(axis=0)
    return means


def generate(
    unit_items: Floats,
    unit_users: Floats,
    known: Sparse,
    budgets: Rows,
    alpha: float,
    printed_means: Floats | None = None,
) -> Sparse:
    """Eq. 4: each item's most certain new users, above its threshold and within its budget.

    `known` and the result are items x users. Given `mean_scores`, eq. 2-4 are taken as printed.
    """
    wanted = np.flatnonzero(budgets)
    index = None if printed_means is not None else Index.for_batch(unit_users, unit_items[wanted])
    # With an approximate index to find the best users, a sample of them is enough for eq. 3.
    step = len(unit_users) // SAMPLED_USERS if index and len(index.sketch) else 1
    compared = np.ascontiguousarray(unit_users[::step])
    items, users = [wanted[:0]], [wanted[:0]]
    for block in blocks(len(wanted), len(compared)):
        rows = wanted[block]
        certainties, most = certainty(unit_items[rows], compared), int(budgets[rows].max())
        if printed_means is None:
            threshold = alpha * overall_certainty(certainties)
        else:
            certainties, threshold = np.abs(certainties), alpha * printed_means[rows]
        if index and step > 1:
            best, certainties = _best_by_index(index, unit_items[rows], known[rows], most)
        else:
            certainties[known[rows].nonzero()] = -np.inf
            best = top_columns(certainties, most)
            certainties = np.take_along_axis(certainties, best, 1)
        passed = (certainties > threshold[:, None]) & (
            np.arange(best.shape[1]) < budgets[rows, None]
        )
        items.append(rows[passed.nonzero()[0]])
        users.append(best[passed])
    return edge_matrix(np.concatenate(items), np.concatenate(users), known.shape)


def _best_by_index(
    index: Index, unit_items: Floats, known: Sparse, most: int
) -> tuple[Rows, Floats]:
    users, certainties = index.search(unit_items, most + int(user_degrees(known).max()))
    certainties[holds(known, users)] = -np.inf
    best = top_columns(certainties, most)
    return np.take_along_axis(users, best, 1), np.take_along_axis(certainties, best, 1)


def tapered_budgets(degrees: Rows, most: float, until: float) -> Rows:
    """`most` edges for the coldest item, falling to none at the popularity share `until`.

    A budget that stops dead makes the next group pay for the cold ones.
    """
    taper = np.clip(1 - popularity_share(degrees) / until, 0, 1)
    return np.where(degrees > 0, np.rint(most * taper), 0).astype(np.int64)
