"""Holds interactions out for validation. A pair, however often repeated, is on one side."""

from dataclasses import dataclass

import numpy as np

from ucc_model.arrays import Lists

HELD_SHARE = 1 / 8


@dataclass(frozen=True)
class Split:
    kept: Lists
    latest: Lists
    """Each user's last items. Where there are no times, these are random ones."""
    earlier: Lists
    """A random part of the rest. It stops a search from trading lasting taste for the latest."""


def split(liked: Lists, seed: int, with_earlier: bool) -> Split:
    rng = np.random.default_rng(seed)
    owners, sizes = liked.owners(), np.diff(liked.offsets)
    # Rounding at random lets users with only a few items take part.
    held = np.minimum((sizes * HELD_SHARE + rng.random(len(sizes))).astype(int), sizes - 1)
    places = np.arange(len(owners)) - liked.offsets[owners]
    latest = places >= (sizes - held)[owners]
    earlier = with_earlier & ~latest & (places > 0) & (rng.random(len(owners)) < HELD_SHARE)
    return Split(liked.where(~latest & ~earlier), liked.where(latest), liked.where(earlier))
