"""Places items for a running worker: on request, and in the background as events arrive."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

from ucc_service.api.schemas import RefreshedItem
from ucc_service.runtime.feed import changes_of
from ucc_service.runtime.live import Live, in_turns
from ucc_service.runtime.plans import Plan
from ucc_service.runtime.reach import count_reaches
from ucc_service.runtime.refresh import (
    BATCH,
    NO_EVIDENCE,
    NO_UPDATE,
    ItemUpdate,
    carry_out,
    is_warm,
    outdated,
    plan,
    take_waiting,
)
from ucc_service.runtime.state import State
from ucc_service.store.records import ItemField, Record
from ucc_service.store.store import StoreUnavailableError
from ucc_service.store.writer import Writer

REVIEW_SECONDS = 3600


async def patch(live: Live, given: dict[str, ItemUpdate]) -> None:
    """Stores what differs. New arrivals are then placed in the background.

    It empties `given`, so that a large request is not held in memory several times.
    """
    updates = await changes_of(await _with_every_change(live), given, is_refresh=False)
    async for item_id in in_turns(updates):
        del given[item_id]
    await live.write(_field_records((id_, updates.pop(id_)) for id_ in list(updates)))


async def refresh(live: Live, requested: Mapping[str, ItemUpdate] | None) -> list[RefreshedItem]:
    """With nothing requested: every cold item that has events since training."""
    state = await _with_every_change(live)
    if requested is None:
        eventful = (state.items.ids.ids[row] for row in state.histories.live_items().tolist())
        updates = {id_: NO_UPDATE async for id_ in in_turns(eventful) if not is_warm(state, id_)}
    else:
        updates = await changes_of(state, requested, is_refresh=True)
    had_vector = {id_ async for id_ in in_turns(updates) if _has_vector(state, id_)}
    await _store_with_evidence(live, state, updates)

    # An item may be like another of this request, and the model may have been swapped meanwhile.
    state = await live.current()
    as_of = state.position
    plans = await _plan_all(state, dict.fromkeys(updates, NO_UPDATE))
    with suppress(StoreUnavailableError):
        await _store(live, state, plans, as_of)
    reaches = await count_reaches(state, list(updates))
    return [
        _outcome(state, each, each.item_id in had_vector, reaches[each.item_id])
        async for each in in_turns(plans)
    ]


async def place_waiting(live: Live, seconds: float = float("inf")) -> None:
    """One worker of a host does it at a time. The others then find nothing out of date."""
    deadline = time.monotonic() + seconds
    if time.monotonic() > live.state.reviewed + REVIEW_SECONDS:
        live.state.reviewed = time.monotonic()
        live.state.waiting.update(live.state.placed)
    with ExitStack() as stack:
        try:
            if live.state.waiting:
                stack.enter_context(live.home.lock("placing", wait=0))
        except BlockingIOError:
            return
        while (state := await live.current()).waiting and time.monotonic() < deadline:
            as_of = state.position
            plans = await _plan_all(state, dict.fromkeys(take_waiting(state), NO_UPDATE))
            await _store(live, state, plans, as_of)
            await asyncio.sleep(0)
            if live.writes_under_way:
                return  # a shop is waiting for those


async def _store_with_evidence(live: Live, state: State, updates: Mapping[str, ItemUpdate]) -> None:
    """Evidence and placements go in one transaction, so that a failure changes nothing."""
    changes = [each async for each in in_turns(_field_records(updates.items()))]
    first_users = [(user, item_id) for item_id in updates for user in updates[item_id].user_ids]
    plans = await _plan_all(state, updates)
    changes += await _carry_out(state, _due(state, plans), as_of=None)

    def write(writer: Writer) -> None:
        writer.add_first_users(first_users)
        writer.append(changes)

    try:
        if changes or first_users:
            await live.transact(write)
    except StoreUnavailableError:
        state.waiting.update(updates)
        raise


async def _with_every_change(live: Live) -> State:
    """Other hosts' too, or a field could be taken for unchanged just after one of them set it."""
    await live.catch_up()
    return await live.current()


def _field_records(updates: Iterable[tuple[str, ItemUpdate]]) -> Iterator[Record]:
    return (ItemField(id_, *field) for id_, update in updates for field in update.fields.items())


async def _plan_all(state: State, updates: Mapping[str, ItemUpdate]) -> list[Plan]:
    return [_plan(state, item_id, given) async for item_id, given in in_turns(updates.items())]


def _plan(state: State, item_id: str, update: ItemUpdate) -> Plan:
    """An item is planned again only if something has happened to it since its last plan."""
    if update is not NO_UPDATE:
        return plan(state, item_id, update)
    last = state.last_plans.get(item_id)
    if last and item_id not in state.waiting and not outdated(state, [last]):
        return last
    made = plan(state, item_id)
    state.waiting.discard(item_id)
    state.last_plans[item_id] = replace(made, evidence=None)
    return made


def _due(state: State, plans: Sequence[Plan]) -> list[Plan]:
    """A remembered plan has dropped its evidence. If it is overtaken, its item is waiting again."""
    return outdated(state, (each for each in plans if each.evidence or not each.digest))


async def _carry_out(state: State, plans: Sequence[Plan], as_of: int | None) -> list[Record]:
    """A batch at a time, so that no single NumPy call holds the interpreter for long."""
    changes: list[Record] = []
    for first in range(0, len(plans), BATCH):
        changes += await asyncio.to_thread(
            carry_out, state.model, plans[first : first + BATCH], as_of
        )
    return changes


async def _store(live: Live, state: State, plans: Sequence[Plan], as_of: int) -> None:
    if due := _due(state, plans):
        try:
            await live.write(await _carry_out(state, due, as_of))
        except StoreUnavailableError:
            state.waiting.update(each.item_id for each in due)
            raise


def _has_vector(state: State, item_id: str) -> bool:
    return any(map(state.items.has_vector, state.items.ids.find([item_id])))


def _outcome(state: State, done: Plan, had_vector: bool, reach: int) -> RefreshedItem:
    status, reason = done.status, done.reason
    placed = state.placed.get(done.item_id)
    if status is None and not _has_vector(state, done.item_id):
        status, reason = NO_EVIDENCE, f"{reason} No trained item has content like it."
    if state.catalogue.describe(done.item_id)["hidden"]:
        reason += " It is hidden, so no list shows it."
    return RefreshedItem(
        item_id=done.item_id,
        status=status or ("updated" if had_vector else "placed"),
        reason=reason,
        generated_users=len(placed.generated) if placed else 0,
        reach=reach,
    )
