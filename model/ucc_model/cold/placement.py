"""A direction and an audience for an item that training saw little or nothing of.

The direction comes from the evidence, and from the users that the paper's rule generates for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ucc_model.arrays import Floats, Lists, Mask, Rows, Sparse, row_of, unit
from ucc_model.bundle.model import Model
from ucc_model.cold.exposure import Audience, find_audiences
from ucc_model.data.text import Text
from ucc_model.graph.generation import generate
from ucc_model.ranking.query import LIST_LENGTH
from ucc_model.ranking.served_items import EARNED_FROM

# These were chosen on items held out of Yelp2018's and Gowalla's training files.
GENERATED_USERS, ALPHA, NEAR_ITEMS = 10, 1.0, 10
SIMILAR_WEIGHT = 2.0
"""The similar items together weigh as much as this many first users. Content weighs as one."""
REACH_POWER = 0.4

FADED = 4
"""After this many halvings an audience ends. It is set by reasoning."""


@dataclass(frozen=True)
class Evidence:
    users: Floats
    """Unit vectors of the users who liked the item, and whom training did not link to it."""
    similar: Floats
    """The sum of the unit vectors of the items that it is said to be like."""
    text: Text
    known_users: Rows
    """Trained users who have already met it."""
    row: int | None = None
    """Its row, if it has a trained vector."""
    young: bool = True
    """A young item is owed a full audience. An old one only gains by its new users."""
    reach: int | None = None
    """The size of its audience, where that is not the default."""
    halvings: int = 0
    """How far the default audience has faded."""


@dataclass(frozen=True)
class Leads:
    """What points to each of some items' directions."""

    vectors: Floats
    """(items, 4, dim): its users and similar items, its content, its generated users, and the
    nearest trained items."""
    has_more_than_content: Mask
    generated: Sparse
    known: Sparse
    """Both are items x users."""

    @property
    def usable(self) -> Mask:
        found: Mask = np.abs(self.vectors[:, :2]).sum(axis=(1, 2)) > 0
        return found

    def directions(self, mix: Floats) -> Floats:
        weights = mix[self.has_more_than_content.astype(int)]
        return unit((weights[:, :, None] * self.vectors).sum(axis=1))


@dataclass(frozen=True)
class Placed:
    direction: Floats
    generated_users: Rows
    audience: Audience


def place(
    model: Model, items: Sequence[Evidence], generated_users: int = GENERATED_USERS
) -> list[Placed | None]:
    """None where the evidence gives no direction."""
    leads, users = find_leads(model, items, generated_users), model.user_vectors
    directions, usable = leads.directions(model.audience.mix), leads.usable
    sizes = [default_reach(model, item) if item.reach is None else item.reach for item in items]
    is_fixed = [item.reach is not None for item in items]
    audiences = find_audiences(
        directions, users, leads.known, np.array(sizes), is_fixed, model.readiness
    )
    return [
        Placed(directions[at], row_of(leads.generated, at), audiences[at]) if usable[at] else None
        for at in range(len(items))
    ]


def find_leads(
    model: Model, items: Sequence[Evidence], generated_users: int = GENERATED_USERS
) -> Leads:
    users = model.user_vectors
    owners = np.repeat(np.arange(len(items)), [len(item.known_users) for item in items])
    met = np.concatenate([item.known_users for item in items])
    known = Lists.group(owners, met, len(items)).edges(len(users))

    named = np.array([_evidence_sum(model, item) for item in items])
    content = unit(model.content.predict(model.text.vectors([item.text for item in items]))[0])
    sums = named + content
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    generated = generate(unit(sums), users, known, (lengths[:, 0] > 0) * generated_users, ALPHA)
    of_generated = unit(generated @ users)
    near, _ = model.directions.search(unit(sums + of_generated), NEAR_ITEMS)
    of_near = unit(model.directions.vectors[near].sum(axis=1))
    lengths = np.maximum(lengths, 1e-6)
    vectors = np.stack([named / lengths, content / lengths, of_generated, of_near], axis=1)
    return Leads(vectors, np.abs(named).sum(axis=1) > 0, generated, known)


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
    share = 0.5**item.halvings * (item.halvings < FADED)
    owed = fair_share(model) * (1 + counted) ** REACH_POWER
    return ceil(share * min(owed, len(model.user_vectors) / 2))


def users_worth(degrees: Rows) -> Floats:
    """How long the sum of that many users' unit vectors is. They spread, so it is well short."""
    return (degrees**0.75).astype(np.float32)


def _evidence_sum(model: Model, item: Evidence) -> Floats:
    total: Floats = item.users.sum(0) + SIMILAR_WEIGHT * unit(item.similar)
    if item.row is not None:
        total += users_worth(model.degrees[item.row]) * model.directions.vectors[item.row]
    return total
