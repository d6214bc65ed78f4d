"""Keeps a few items out of validation, so that they can play the part of new ones."""

import numpy as np

from ucc_model.arrays import item_degrees
from ucc_model.data.events import Events
from ucc_trainer.graph import Graph

FEWEST_USERS = 5
"""Three may be revealed, and some must be left to find."""
FEWEST_ITEMS, MOST_ITEMS = 10, 400
LARGEST_SHARE = 0.02
"""Of the liked pairs. The ranker learns from what is left, and the report is about it."""


def without_some_items(events: Events, graph: Graph, seed: int) -> Events:
    """Less all events of some random items. `graph` is that of `events`."""
    degrees = item_degrees(graph.observed)
    allowance = LARGEST_SHARE * degrees.sum()
    suitable = (degrees >= FEWEST_USERS) & (degrees <= allowance / FEWEST_ITEMS)
    drawn = np.random.default_rng(seed).permutation(np.flatnonzero(suitable))[:MOST_ITEMS]
    held = drawn[np.cumsum(degrees[drawn]) <= allowance]
    if len(held) < FEWEST_ITEMS:
        return events
    return events.take(~np.isin(graph.item_rows[events.item], held))
