"""Eq. 2-4: uncertainty-aware interaction generation, for the trainer and for cold-refresh."""

import numpy as np

from model.arrays import Floats, Rows, Sparse, blocks, edge_matrix, top_columns
from model.popularity import popularity_share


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
    items, users = [wanted[:0]], [wanted[:0]]
    for block in blocks(len(wanted), len(unit_users)):
        rows = wanted[block]
        certainties = certainty(unit_items[rows], unit_users)
        if printed_means is None:
            threshold = alpha * overall_certainty(certainties)
        else:
            certainties, threshold = np.abs(certainties), alpha * printed_means[rows]
        certainties[known[rows].nonzero()] = -np.inf
        best = top_columns(certainties, int(budgets[rows].max()))
        passed = np.take_along_axis(certainties, best, 1) > threshold[:, None]
        passed &= np.arange(best.shape[1]) < budgets[rows, None]
        items.append(rows[passed.nonzero()[0]])
        users.append(best[passed])
    return edge_matrix(np.concatenate(items), np.concatenate(users), known.shape)


def tapered_budgets(degrees: Rows, most: float, until: float) -> Rows:
    """`most` edges for the coldest item, falling to none at the popularity share `until`.

    A budget that stops dead makes the next group pay for the cold ones.
    """
    taper = np.clip(1 - popularity_share(degrees) / until, 0, 1)
    return np.where(degrees > 0, np.rint(most * taper), 0).astype(np.int64)
