"""Decides which items need placing and from what evidence, and turns placements into records."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import orjson

from ucc_model.bundle.model import Model
from ucc_model.cold.placement import FADED, Evidence, place
from ucc_model.data.live_catalogue import ARRIVED, YOUNG_SECONDS
from ucc_service.runtime.plans import Plan
from ucc_service.runtime.state import State
from ucc_service.store.records import ItemField, Placement, Record

BATCH = 256
MOST_USERS = 50
"""An item's first users place it. More would hardly move it, and each would cost a placing."""
UNASKED_USERS = 3
"""How many new users it takes to put an item on show that the shop has not asked for."""
FADING_SECONDS = 7 * 86_400
"""An audience halves this often, unless the item has gained a user for each such span."""
WARM, UNLISTED, NO_EVIDENCE = "already_warm", "not_listed", "no_usable_evidence"


@dataclass(frozen=True)
class ItemUpdate:
    """What a request says of an item, before it is in the store."""

    user_ids: Sequence[str] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)


NO_UPDATE = ItemUpdate()


def is_trained(state: State, item_id: str) -> bool:
    return _trained_row(state, item_id) is not None


def is_warm(state: State, item_id: str) -> bool:
    row = _trained_row(state, item_id)
    return row is not None and not state.model.cold[row]


def is_young(state: State, fields: Mapping[str, Any]) -> bool:
    return bool(fields.get(ARRIVED, 0) + YOUNG_SECONDS > state.model.data.manifest.created)


def plan(state: State, item_id: str, update: ItemUpdate = NO_UPDATE) -> Plan:
    """Reads the state, so it must not run beside `State.apply`."""
    model, items = state.model, state.items
    if is_warm(state, item_id):
        return Plan(item_id, "Training saw enough of it, so it keeps its trained vector.", WARM)
    fields = state.catalogue.describe(item_id) | dict(update.fields)
    if not state.catalogue.is_listed(item_id, fields):
        return Plan(item_id, "It is not in the catalogue. Refresh it by name to list it.", UNLISTED)

    row = _trained_row(state, item_id)
    young = row is None or is_young(state, fields)
    trained_users = [] if row is None else model.likers[row].tolist()
    new_users = _new_users(state, item_id, update, set(trained_users))
    if not young and len(new_users) < UNASKED_USERS:
        return Plan(
            item_id, f"It is not new, and has under {UNASKED_USERS} new users.", NO_EVIDENCE
        )
    if row is None and not (ARRIVED in fields or new_users):
        reason = "It is in the unsold back catalogue. An event, or a refresh of its own, shows it."
        return Plan(item_id, reason, NO_EVIDENCE)
    vectors = {user_id: state.vector_for_placing(user_id, item_id) for user_id in new_users}
    with_taste = {user_id: vector for user_id, vector in vectors.items() if vector is not None}
    named = [each for each in dict.fromkeys(fields.get("similar_to", ())) if each != item_id]
    similar = [each for each in items.ids.find(named) if items.has_vector(each)]
    text = state.catalogue.text(item_id, update.fields)
    has_text = not text.is_blank
    reason = (
        f"Evidence: {len(with_taste)} of {len(new_users)} users who are new to it have a taste, "
        f"{len(similar)} of {len(named)} similar items have a vector, and it has "
        f"{'some' if has_text else 'no'} content."
    )
    if not (with_taste or (young if row is not None else similar or has_text)):
        return Plan(item_id, reason, NO_EVIDENCE)

    reach = fields.get("reach") if young else None
    if not state.catalogue.is_vouched_for(item_id, fields) and len(new_users) < UNASKED_USERS:
        reach = 0  # it may be a mistyped id
    new_rows = (state.recommender.trained_row(user_id) for user_id in new_users)
    width = model.item_vectors.shape[1]
    evidence = Evidence(
        users=np.array(list(with_taste.values()), np.float32).reshape(-1, width),
        similar=sum(map(items.direction, similar), np.zeros(width, np.float32)),
        text=text,
        known_users=np.array(trained_users + [r for r in new_rows if r is not None], np.int64),
        row=row,
        young=young,
        reach=reach,
        halvings=_halvings(fields, len(trained_users) + len(new_users)) if young else 0,
    )
    similar_ids = [items.ids.ids[each] for each in similar]
    basis = sorted(with_taste), similar_ids, list(text), young, reach, evidence.halvings
    digest = hashlib.sha256(orjson.dumps(basis, option=orjson.OPT_SERIALIZE_NUMPY)).hexdigest()[:16]
    return Plan(item_id, reason, None, evidence, digest, row is None and ARRIVED not in fields)


def likers(state: State, item_id: str) -> Iterable[str]:
    """The users who like an item, in the order in which they first did."""
    row = state.items.ids.rows.get(item_id)
    return () if row is None else state.histories.likers(row)


def outdated(state: State, plans: Iterable[Plan]) -> list[Plan]:
    """The plans that differ from what is stored."""
    return [
        each
        for each in plans
        if each.digest
        != (state.placed[each.item_id].evidence if each.item_id in state.placed else "")
    ]


def take_waiting(state: State) -> list[str]:
    taken = [state.waiting.pop() for _ in range(min(BATCH, len(state.waiting)))]
    for item_id in taken:
        state.last_plans.pop(item_id, None)
    return taken


def place_all_waiting(state: State) -> list[Record]:
    """For a state that nothing serves from yet. Returns the records, which it has applied."""
    changes: list[Record] = []
    while state.waiting:
        plans = outdated(state, [plan(state, item_id) for item_id in take_waiting(state)])
        placed = carry_out(state.model, plans, state.position)
        state.apply(placed)
        changes += placed
    return changes


def carry_out(model: Model, plans: Sequence[Plan], as_of: int | None) -> list[Record]:
    """The slow part. It reads only the immutable model, so it can run in a thread."""
    evidence = {each.item_id: each.evidence for each in plans if each.evidence}
    found = (
        dict(zip(evidence, place(model, list(evidence.values())), strict=True)) if evidence else {}
    )
    changes: list[Record] = []
    for each in plans:
        placement = Placement(each.item_id, model.version, as_of, each.digest)
        if placed := found.get(each.item_id):
            placement = replace(
                placement,
                vector=placed.direction,
                young=evidence[each.item_id].young,
                reach=placed.audience.size,
                cutoffs=placed.audience.cutoffs,
                generated=placed.generated_users.tolist(),
            )
            if each.arrives:
                changes.append(ItemField(each.item_id, ARRIVED, time.time()))
        changes.append(placement)
    return changes


def _new_users(state: State, item_id: str, update: ItemUpdate, trained: set[int]) -> list[str]:
    """The first of the item's users whom training did not link to it."""
    everyone = chain(likers(state, item_id), update.user_ids)
    new = (each for each in everyone if state.recommender.trained_row(each) not in trained)
    return list(dict.fromkeys(islice(new, 2 * MOST_USERS)))[:MOST_USERS]


def _trained_row(state: State, item_id: str) -> int | None:
    row = state.items.ids.rows.get(item_id)
    return row if row is not None and row < state.items.trained else None


def _halvings(fields: Mapping[str, Any], users: int) -> int:
    age = time.time() - fields[ARRIVED] if ARRIVED in fields else 0
    return max(0, min(int(age // FADING_SECONDS) - users, FADED))
