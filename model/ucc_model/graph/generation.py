"""Eq. 2-4: uncertainty-aware interaction generation, for the trainer and for cold-refresh."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ucc_model.arrays import Floats, Rows, Sparse, blocks, edge_matrix, top_columns
from ucc_model.data.popularity import popularity_share

SAMPLED_USERS = 2000
"""Eq. 3 is a mean, for which this many are enough."""


@dataclass(frozen=True)
class UserSearch:
    """Asks for each item's `count` most certain users, among those whom it does not have."""

    items: Floats
    users: Floats
    """Both are unit vectors."""
    known: Sparse
    """Items x users."""
    count: int
    keeps_sign: bool

    def known_pairs(self) -> Rows:
        """(2, pairs), in the order of the items."""
        return np.array(self.known.tocoo().coords, np.int64)


class CertainUsers(NamedTuple):
    users: Rows
    certainties: Floats
    """Both are (items, count), best first. A known user has -inf."""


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


def search_with_numpy(search: UserSearch) -> CertainUsers:
    """For the few items of a refresh. The trainer searches on its device."""
    found = []
    for block in blocks(len(search.items), len(search.users)):
        certainties = certainty(search.items[block], search.users)
        if not search.keeps_sign:
            certainties = np.abs(certainties)
        certainties[search.known[block].nonzero()] = -np.inf
        best = top_columns(certainties, search.count)
        found.append((best, np.take_along_axis(certainties, best, 1)))
    return CertainUsers(*map(np.vstack, zip(*found, strict=True)))


def generate(
    unit_items: Floats,
    unit_users: Floats,
    known: Sparse,
    budgets: Rows,
    alpha: float,
    printed_means: Floats | None = None,
    search: Callable[[UserSearch], CertainUsers] = search_with_numpy,
) -> Sparse:
    """Eq. 4: each item's most certain new users, above its threshold and within its budget.

    `known` and the result are items x users. Given `mean_scores`, eq. 2-4 are taken as printed.
    """
    if not len(wanted := np.flatnonzero(budgets)):
        return edge_matrix(wanted, wanted, known.shape)
    items, count = unit_items[wanted], min(int(budgets.max()), len(unit_users))
    if printed_means is None:
        sample = np.ascontiguousarray(unit_users[:: max(1, len(unit_users) // SAMPLED_USERS)])
        parts = (certainty(items[block], sample) for block in blocks(len(items), len(sample)))
        overall = np.concatenate([overall_certainty(part) for part in parts])
    else:
        overall = printed_means[wanted]
    best = search(UserSearch(items, unit_users, known[wanted], count, printed_means is None))
    is_certain = best.certainties > alpha * overall[:, None]
    passed = is_certain & (np.arange(count) < budgets[wanted, None])
    return edge_matrix(wanted[passed.nonzero()[0]], best.users[passed], known.shape)


def tapered_budgets(degrees: Rows, most: float, until: float) -> Rows:
    """`most` edges for the coldest item, falling to none at the popularity share `until`.

    A budget that stops dead makes the next group pay for the cold ones.
    """
    taper = np.clip(1 - popularity_share(degrees) / until, 0, 1)
    return np.where(degrees > 0, np.rint(most * taper), 0).astype(np.int64)
