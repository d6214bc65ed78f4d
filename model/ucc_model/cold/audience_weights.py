"""What a training has learnt of who takes a new item."""

from dataclasses import dataclass, field

import numpy as np

from ucc_model.arrays import Floats

USUAL_MIX = (0.0, 0.6, 0.1, 0.3), (0.35, 0.35, 0.05, 0.55)
"""The second row is near what Yelp2018 and Gowalla learn. The first is set by hand."""
USUAL_TRAITS = 0.16, 0.3, -0.4
"""Chosen on items held out of Yelp2018's and Gowalla's training files."""


@dataclass(frozen=True)
class AudienceWeights:
    mix: Floats = field(default_factory=lambda: np.array(USUAL_MIX, np.float32))
    """(2, 4): the weights of `placement.Leads`, for an item with content alone and with more."""
    traits: Floats = field(default_factory=lambda: np.array(USUAL_TRAITS, np.float32))
    """The weights of a user's activity, rarity and focus in the logarithm of their readiness."""
    readiness: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """By user, a factor on their cosine with every new item. Empty where all are equal."""
