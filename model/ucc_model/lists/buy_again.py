"""The items that a user may buy again, and which of them are likeliest."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ucc_model.arrays import Mask, Rows
from ucc_model.compiled import compiled
from ucc_model.data.effects import Effect
from ucc_model.data.histories import Histories
from ucc_model.ranking.profile import OVER_TIME
from ucc_model.ranking.ranker import Ranker
from ucc_model.ranking.signal import Request, Signal, feature_names
from ucc_model.ranking.stages import Scored, in_order


class OwnItems:
    """The main ranker does this worse: many of its features compare an item with new rivals."""

    def __init__(self, ranker: Ranker | None, signals: Mapping[str, Signal]) -> None:
        self._ranker = ranker
        names = ranker.signals if ranker else []
        self._signals = [signals[name] for name in names]
        self._ranked_by = ranker.rows_in(feature_names(names)) if ranker else []

    def in_order(self, request: Request) -> Scored:
        """With no ranker, the most frequent recent items come first."""
        own = request.profile.items[request.repeatable]
        if self._ranker is None:
            return in_order(own[::-1], request.profile.facts[OVER_TIME][request.repeatable][::-1])
        table = np.concatenate([signal.propose(request).describe(own) for signal in self._signals])
        return in_order(own, self._ranker.score(table[self._ranked_by]))


def bought_by(histories: Histories, user_id: str | None) -> Rows:
    """What they bought and kept. Where nobody buys, as with songs, it is all that they like."""
    return _bought(histories.entries, histories.of_user(user_id or ""), histories.is_purchase)


@compiled
def _bought(table: NDArray[Any], entries: Rows, is_purchase: Mask) -> Rows:
    items, count, nobody_buys = np.empty(len(entries), np.int64), 0, not is_purchase.any()
    for at in entries:
        entry = table[at]
        if entry.effect == Effect.LIKE.value and (nobody_buys or is_purchase[entry.type]):
            items[count], count = entry.item, count + 1
    return items[:count]
