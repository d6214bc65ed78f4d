"""Decides which items need placing and from what evidence, and turns placements into records."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import orjson

from ucc_model.arrays import Floats
from ucc_model.bundle.model import Model
from ucc_model.cold.placement import Evidence, fair_share, place
from ucc_service.runtime.items import ARRIVED, YOUNG_SECONDS
from ucc_service.runtime.state import State
from ucc_service.store.records import ItemField, Placement, Record

BATCH = 256
WARM, UNLISTED, NO_EVIDENCE = "already_warm", "not_listed", "no_usable_evidence"


@dataclass(frozen=True)
class News:
    """What a request says of an item, before it is in the log."""

    user_ids: Sequence[str] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)


NO_NEWS = News()


@dataclass(frozen=True)
class Plan:
    item_id: str
    reason: str
    status: str | None = None
    """Set where the item is not to be placed."""
    evidence: Evidence | None = None
    digest: str = ""
    arrives: bool = False
    """The item is new, and its arrival is not yet recorded."""


def is_warm(state: State, item_id: str) -> bool:
    """A young item is not left to training until that gives it its fair share of lists."""
    row, model = _trained_row(state, item_id), state.model
    if row is None or model.cold[row]:
        return False
    return not _is_young(model, state.items.describe(item_id)) or bool(
        model.reaches[row] >= fair_share(model)
    )


def plan(state: State, item_id: str, news: News = NO_NEWS) -> Plan:
    """Reads the state, so it must not run beside `State.apply`."""
    model, shelf = state.model, state.shelf
    if is_warm(state, item_id):
        return Plan(item_id, "Training saw enough of it, so it keeps its trained vector.", WARM)
    fields = state.items.describe(item_id) | dict(news.fields)
    if not state.items.is_listed(item_id, fields):
        return Plan(item_id, "It is not in the catalogue. Refresh it by name to list it.", UNLISTED)

    row = _trained_row(state, item_id)
    known = set() if row is None else set(model.data.fans[row].tolist())
    fans = state.users.fans(item_id).union(news.user_ids)
    anchors = _fresh_anchors(state, item_id, sorted(fans), known)
    named = [each for each in dict.fromkeys(fields.get("similar_to", ())) if each != item_id]
    similar = [each for each in shelf.items.find(named) if shelf.has_vector(each)]
    young = row is None or _is_young(model, fields)
    has_text = bool(fields["title"] or fields["categories"])
    reason = (
        f"Evidence: {len(anchors)} of {len(fans)} users are new to it and have a taste, "
        f"{len(similar)} of {len(named)} similar items have a vector, and it has "
        f"{'a' if has_text else 'no'} title or category."
    )
    # Text alone does not put a dormant catalogue item on show. An event or a refresh must ask.
    asked = ARRIVED in fields or bool(fans)
    usable = (
        bool(anchors or similar or has_text) and asked if row is None else bool(anchors) or young
    )
    if not usable:
        return Plan(item_id, reason, NO_EVIDENCE)

    met = [state.users.trained_row(user_id) for user_id in anchors]
    width = model.item_vectors.shape[1]
    evidence = Evidence(
        users=np.array(list(anchors.values()), np.float32).reshape(-1, width),
        similar=np.array([shelf.vector(each) for each in similar], np.float32).reshape(-1, width),
        text=(fields["title"], fields["categories"]),
        known_users=np.array([*known, *(each for each in met if each is not None)], np.int64),
        row=row,
        young=young,
        reach=fields.get("reach") if young else None,
    )
    basis = (
        list(anchors),
        [shelf.items.ids[each] for each in similar],
        evidence.text,
        young,
        evidence.reach,
    )
    digest = hashlib.sha256(orjson.dumps(basis)).hexdigest()[:16]
    return Plan(item_id, reason, None, evidence, digest, row is None and ARRIVED not in fields)


def outdated(state: State, plans: Iterable[Plan]) -> list[Plan]:
    """The plans that differ from what is stored."""
    return [
        each
        for each in plans
        if each.digest
        != (state.placed[each.item_id].evidence if each.item_id in state.placed else "")
    ]


def take_waiting(state: State) -> list[str]:
    return [state.waiting.pop() for _ in range(min(BATCH, len(state.waiting)))]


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
                vector=placed.vector,
                young=evidence[each.item_id].young,
                reach=placed.reach,
                generated=placed.generated_users.tolist(),
            )
            if each.arrives:
                changes.append(ItemField(each.item_id, ARRIVED, time.time()))
        changes.append(placement)
    return changes


def _fresh_anchors(
    state: State, item_id: str, fans: list[str], known: set[int]
) -> dict[str, Floats]:
    anchors = {}
    for user_id in fans:
        if state.users.trained_row(user_id) not in known:
            if (vector := state.users.anchor(user_id)) is None:
                state.await_user(user_id, item_id)
            else:
                anchors[user_id] = vector
    return anchors


def _trained_row(state: State, item_id: str) -> int | None:
    row = state.shelf.items.rows.get(item_id)
    return row if row is not None and row < state.shelf.trained else None


def _is_young(model: Model, fields: Mapping[str, Any]) -> bool:
    return bool(fields.get(ARRIVED, 0) + YOUNG_SECONDS > model.data.manifest.created)
