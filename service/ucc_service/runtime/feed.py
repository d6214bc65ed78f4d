"""What a request's items change: the fields that differ, and which items are new arrivals.

Shops send their whole catalogue again and again, so being named does not make an item new.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ucc_model.data.live_catalogue import ARRIVED, REFRESHED, is_content
from ucc_service.runtime.live import in_turns
from ucc_service.runtime.refresh import ItemUpdate, is_trained, is_warm, is_young, likers
from ucc_service.runtime.state import State

FIRST_IMPORT_FROM = 10
"""With no items file, a request that is the first to describe this many trained items is the
first import of the catalogue. Its other items are the unsold back catalogue."""
EVIDENCE = "similar_to", "reach"


@dataclass(frozen=True)
class _Request:
    is_refresh: bool
    is_feed: bool
    """It only restates some trained item, so it does not single out the others."""
    is_first_import: bool
    time: float


async def changes_of(
    state: State, given: Mapping[str, ItemUpdate], is_refresh: bool
) -> dict[str, ItemUpdate]:
    """By item: its new users, and the fields to store. `state` must have every stored change."""
    restated = [
        item_id
        async for item_id, each in in_turns(given.items())
        if is_trained(state, item_id) and not (each.user_ids or each.fields.keys() & EVIDENCE)
    ]
    catalogue = state.catalogue
    never_named = 0 if catalogue.has_listing else len(set(restated).difference(catalogue.fields))
    request = _Request(is_refresh, bool(restated), never_named >= FIRST_IMPORT_FROM, time.time())
    changes = {}
    async for item_id, each in in_turns(given.items()):
        if each.user_ids:
            known = {user_id async for user_id in in_turns(likers(state, item_id))}
            each = ItemUpdate([id_ for id_ in each.user_ids if id_ not in known], each.fields)
        changes[item_id] = _change(state, item_id, each, request)
    return changes


def _change(state: State, item_id: str, given: ItemUpdate, request: _Request) -> ItemUpdate:
    """`given` has only users who are new to the item."""
    stored = state.catalogue.fields.get(item_id, {})
    fields = {
        name: value
        for name, value in given.fields.items()
        if name == "hidden" or name not in stored or stored[name] != value
    }
    is_asked_for = bool(given.user_ids) or any(fields.get(name) for name in EVIDENCE)

    if is_trained(state, item_id):
        is_new = is_asked_for and not is_warm(state, item_id)
        has_arrived = is_young(state, stored)
    else:
        is_added = _describes(fields) and not state.catalogue.knows(item_id)
        is_singled_out = is_asked_for or (request.is_refresh and not request.is_feed)
        is_new = is_singled_out or (is_added and not request.is_first_import)
        has_arrived = ARRIVED in stored
    if is_new and not has_arrived:
        fields[ARRIVED] = request.time
    lists_it = is_new or (request.is_refresh and state.catalogue.has_listing)
    if state.catalogue.is_due_for_listing(item_id, is_named=lists_it):
        fields[REFRESHED] = request.time
    return ItemUpdate(given.user_ids, fields)


def _describes(fields: Mapping[str, Any]) -> bool:
    return any(value and is_content(name, value) for name, value in fields.items())
