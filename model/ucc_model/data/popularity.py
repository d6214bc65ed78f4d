"""Section 4.2.2's ten item groups with equal numbers of interactions."""

import numpy as np

from ucc_model.arrays import Floats, Mask, Rows

GROUPS = 10
COLD_GROUPS = 2


def popularity_share(degrees: Rows) -> Floats:
    """For each item, the share of interactions held by it and all colder items."""
    order = np.argsort(degrees, kind="stable")
    share = np.empty(len(degrees))
    share[order] = np.cumsum(degrees[order]) / max(1, degrees.sum())
    return share


def popularity_groups(degrees: Rows) -> Rows:
    """Each item's group, from 0 (coldest) to 9."""
    bounds = np.arange(1, GROUPS) / GROUPS
    return np.searchsorted(bounds, popularity_share(degrees))


def is_cold(degrees: Rows) -> Mask:
    return popularity_groups(degrees) < COLD_GROUPS
