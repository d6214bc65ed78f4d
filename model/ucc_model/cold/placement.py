"""A vector for an item that training saw little or nothing of.

The direction comes from the evidence and from generated users. The length is then set on
purpose, because length is popularity: a folded-in item is never shown, and a plain mean floods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ucc_model.arrays import Floats, Lists, Rows, Sparse, blocks, row_of, top_columns, unit
from ucc_model.bundle.model import Model
from ucc_model.data.text import Text
from ucc_model.graph.generation import generate
from ucc_model.ranking.candidates import LIST_LENGTH

GENERATED_USERS, ALPHA = 10, 1.0
NEAR_ITEMS = 10
# Each kind of evidence weighs as much as this many first users.
SIMILAR_WEIGHT, TEXT_WEIGHT, GENERATED_WEIGHT = 2.0, 1.0, 1.0
NEAR_ITEM_SHARE = 0.5


@dataclass(frozen=True)
class Evidence:
    users: Floats
    """Unit vectors of the users who liked the item, and whom training did not link to it."""
    similar: Floats
    """Vectors of the items that it is said to be like."""
    text: Text
    known_users: Rows
    """Trained users who have already met it."""
    row: int | None = None
    """Its row, if it has a trained vector."""
    young: bool = True
    """A young item is owed a full audience. An old one only gains by its new users."""
    reach: int | None = None


@dataclass(frozen=True)
class Placement:
    vector: Floats
    generated_users: Rows
    reach: int


def place(
    model: Model, items: Sequence[Evidence], generated_users: int = GENERATED_USERS
) -> list[Placement | None]:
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

    wanted = np.array([item.reach or default_reach(model, item) for item in items])
    lengths, reaches = lengths_for_reach(directions, users, model.floors, known, wanted)
    return [
        Placement(directions[at] * lengths[at], row_of(generated, at), int(reaches[at]))
        if usable[at]
        else None
        for at in range(len(items))
    ]


def fair_share(model: Model) -> float:
    """The lists that each item would be in if all had the same number."""
    return min(LIST_LENGTH / len(model.item_vectors), 0.25) * len(model.user_vectors)


def default_reach(model: Model, item: Evidence) -> int:
    """Starts at the fair share, and grows with the number of users."""
    fresh = len(item.users)
    trained = 0 if item.row is None else int(model.degrees[item.row])
    present = 0 if item.row is None else int(model.reaches[item.row])
    if item.young:
        owed = fair_share(model) * (1 + trained + fresh) ** 0.4
        return max(present, ceil(min(owed, len(model.user_vectors) / 2)))
    return ceil(present + max(present, fair_share(model)) * fresh / (trained + fresh))


def lengths_for_reach(
    directions: Floats, users: Floats, floors: Floats, known: Sparse, wanted: Rows
) -> tuple[Floats, Rows]:
    """The length at which each direction enters `wanted` lists, and how many it then enters.

    It enters a list once length * (user . direction) passes that user's floor, so the length
    is one over the r-th largest (user . direction) / floor. Users who lean away from it are
    out of reach at any length.
    """
    positive = floors > 0
    typical = float(np.median(floors[positive])) if positive.any() else 1.0
    inverse_floors = 1 / np.maximum(floors, typical / 100)
    lengths, reaches = np.ones(len(directions), np.float32), np.zeros(len(directions), np.int64)
    for block in blocks(len(directions), len(users)):
        ratios = directions[block] @ users.T
        ratios *= inverse_floors
        ratios[known[block].nonzero()] = 0
        best = np.take_along_axis(ratios, top_columns(ratios, int(wanted[block].max()) + 1), 1)
        for at, row in enumerate(best, block.start):
            reach = min(int(wanted[at]), int(np.count_nonzero(row > row[0] / 100)))
            if reach:
                following = max(row[reach], 0) if reach < len(row) else 0
                lengths[at], reaches[at] = 2 / (row[reach - 1] + following), reach
    return lengths, reaches


def _evidence_sum(model: Model, item: Evidence) -> Floats:
    total: Floats = item.users.sum(0) + SIMILAR_WEIGHT * unit(unit(item.similar).sum(0))
    if item.row is not None:
        # Users' vectors spread, so the sum of n of them is well short of n.
        total += int(model.degrees[item.row]) ** 0.75 * unit(model.item_vectors[item.row])
    return total


def _text_sums(model: Model, items: Sequence[Evidence]) -> Floats:
    rows, cosines = model.text.nearest([item.text for item in items], NEAR_ITEMS)
    return TEXT_WEIGHT * text_directions(model, rows, cosines)


def text_directions(model: Model, rows: Rows, cosines: Floats) -> Floats:
    """The mean of the nearest items by text. Long, popular vectors count for more."""
    return unit((cosines[:, :, None] ** 2 * model.item_vectors[rows]).sum(1))
