"""A direction and an audience for an item that training saw little or nothing of.

The direction comes from the evidence, and from the users that the paper's rule generates for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ucc_model.arrays import Floats, Lists, Rows, row_of, unit
from ucc_model.bundle.model import Model
from ucc_model.cold.exposure import Audience, find_audiences
from ucc_model.data.text import Text
from ucc_model.graph.generation import generate
from ucc_model.ranking.query import LIST_LENGTH
from ucc_model.ranking.served_items import EARNED_FROM

# These were chosen on items held out of Yelp2018's and Gowalla's training files.
GENERATED_USERS, ALPHA = 10, 1.0
NEAR_ITEMS, NEAR_ITEM_SHARE = 10, 0.5
# Each kind of evidence weighs as much as this many first users.
SIMILAR_WEIGHT, TEXT_WEIGHT, GENERATED_WEIGHT = 2.0, 1.0, 1.0
REACH_POWER = 0.4


@dataclass(frozen=True)
class Evidence:
    users: Floats
    """Unit vectors of the users who liked the item, and whom training did not link to it."""
    similar: Floats
    """Unit vectors of the items that it is said to be like."""
    text: Text
    known_users: Rows
    """Trained users who have already met it."""
    row: int | None = None
    """Its row, if it has a trained vector."""
    young: bool = True
    """A young item is owed a full audience. An old one only gains by its new users."""
    reach: int | None = None
    """The size of its audience, where that is not the default."""


@dataclass(frozen=True)
class Placed:
    direction: Floats
    generated_users: Rows
    audience: Audience


def place(
    model: Model, items: Sequence[Evidence], generated_users: int = GENERATED_USERS
) -> list[Placed | None]:
    """None where the evidence gives no direction."""
    users = model.user_vectors
    owners = np.repeat(np.arange(len(items)), [len(item.known_users) for item in items])
    met = np.concatenate([item.known_users for item in items])
    known = Lists.group(owners, met, len(items)).edges(len(users))

    sums = np.array([_evidence_sum(model, item) for item in items]) + _text_sums(model, items)
    usable = np.abs(sums).sum(axis=1) > 0
    generated = generate(unit(sums), users, known, usable * generated_users, ALPHA)
    directions = unit(sums + GENERATED_WEIGHT * unit(generated @ users))
    near, _ = model.directions.search(directions, NEAR_ITEMS)
    directions = unit(directions + NEAR_ITEM_SHARE * unit(model.directions.vectors[near].sum(1)))

    sizes = [default_reach(model, item) if item.reach is None else item.reach for item in items]
    is_fixed = [item.reach is not None for item in items]
    audiences = find_audiences(directions, users, known, np.array(sizes), is_fixed)
    return [
        Placed(directions[at], row_of(generated, at), audiences[at]) if usable[at] else None
        for at in range(len(items))
    ]


def fair_share(model: Model) -> float:
    """The lists that each item would be in if all had the same number."""
    return min(LIST_LENGTH / len(model.item_vectors), 0.25) * len(model.user_vectors)


def default_reach(model: Model, item: Evidence) -> int:
    """Starts at the fair share, and grows with the item's users until a ranker can take over."""
    fresh = len(item.users)
    users = fresh + (0 if item.row is None else int(model.degrees[item.row]))
    if not item.young:
        return ceil(fair_share(model) * fresh / users)
    counted = min(users, EARNED_FROM - 1) if model.has_clock else users
    owed = fair_share(model) * (1 + counted) ** REACH_POWER
    return ceil(min(owed, len(model.user_vectors) / 2))


def _evidence_sum(model: Model, item: Evidence) -> Floats:
    total: Floats = item.users.sum(0) + SIMILAR_WEIGHT * unit(item.similar.sum(0))
    if item.row is not None:
        # Users' vectors spread, so the sum of n of them is well short of n.
        total += int(model.degrees[item.row]) ** 0.75 * model.directions.vectors[item.row]
    return total


def _text_sums(model: Model, items: Sequence[Evidence]) -> Floats:
    rows, cosines = model.text.nearest([item.text for item in items], NEAR_ITEMS)
    return TEXT_WEIGHT * text_directions(model, rows, cosines)


def text_directions(model: Model, rows: Rows, cosines: Floats) -> Floats:
    """The mean of the nearest items by text. Long, popular vectors count for more."""
    return unit((cosines[:, :, None] ** 2 * model.item_vectors[rows]).sum(1))
