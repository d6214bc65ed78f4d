"""Whether the data is still near enough to the live model's for a training to go on from it."""

import numpy as np

from ucc_model.bundle.model import Data, Model
from ucc_model.data.ids import Vocabulary
from ucc_trainer.graph import Graph

LARGEST_DRIFT = 0.2
"""Past this, a training starts afresh and is validated. It is set by reasoning."""


def drift_since_validation(live: Model, data: Data, graph: Graph) -> float:
    """The share of liked pairs that have come or gone, summed over the updates since then.

    Infinite if the data has gained or lost times or texts, which would call for other signals.
    """
    if _kinds_of(live.data) != _kinds_of(data):
        return np.inf
    users = Vocabulary(graph.user_ids).add_all(live.user_ids)[live.liked.owners()]
    items = Vocabulary(graph.item_ids).add_all(live.item_ids)[live.liked.values]
    remain = (users < len(graph.user_ids)) & (items < len(graph.item_ids))
    kept = graph.observed[users[remain], items[remain]].sum(dtype=float) if remain.any() else 0.0
    changed = len(users) + graph.observed.nnz - 2 * float(kept)
    return live.data.manifest.drift + changed / len(users)


def _kinds_of(data: Data) -> list[bool]:
    catalogue = data.catalogue
    texts = catalogue.titles, catalogue.categories, catalogue.descriptions, catalogue.vectors
    return [data.events.has_times, *map(bool, texts)]
