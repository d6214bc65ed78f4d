"""The routes that change something. Each is one transaction, durable before the reply."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ucc_model.data.effects import UNTYPED
from ucc_model.data.events import NO_ORDER
from ucc_service.api.item_edits import fields_of, require_fitting_types
from ucc_service.api.items import describe
from ucc_service.api.keys import Access
from ucc_service.api.routes import Response, route
from ucc_service.api.schemas import (
    BATCH_BODY,
    Erased,
    Event,
    EventCounts,
    Events,
    Item,
    ItemPatch,
    ItemPatches,
    NewItem,
    Patched,
    Refreshed,
    RefreshRequest,
)
from ucc_service.api.worker import Worker
from ucc_service.results.crediting import Creditor
from ucc_service.runtime import placer
from ucc_service.runtime.live import in_turns
from ucc_service.runtime.refresh import NO_UPDATE, ItemUpdate
from ucc_service.store.records import NewEvent
from ucc_service.store.store import StoreUnavailableError
from ucc_service.store.writer import Writer

T = TypeVar("T")


@route("POST /items/cold-refresh", Access.ADMIN, max_body=BATCH_BODY)
async def cold_refresh(worker: Worker, body: RefreshRequest | None = None) -> Refreshed:
    """Make new or cold items recommendable at once. No body: every cold item with new events."""
    catalogue = (await worker.live.current()).catalogue
    if body and body.items:
        await require_fitting_types(catalogue, map(vars, body.items))
    items = body.items if body else None
    requested = None if items is None else await updates_of(_taken_from(items))
    if requested:
        for item_id in filter(catalogue.is_removed, requested):
            update = requested[item_id]
            requested[item_id] = replace(update, fields={**update.fields, "hidden": False})
    return Refreshed(items=await placer.refresh(worker.live, requested))


@route("POST /events", Access.ADMIN, max_body=BATCH_BODY)
async def add_events(worker: Worker, body: Events) -> EventCounts:
    """Record what users did. Their next lists show it."""
    effects, received = worker.live.state.histories.effects, time.time()

    def store(writer: Writer) -> tuple[int, bool]:
        events, before = [_new_event(event) for event in body.events], writer.head
        accepted = writer.add_events(events)
        Creditor(worker.tracker.ids, effects).credit(writer, events, received)
        return accepted, writer.head == before

    accepted, is_retry = await worker.live.group_commit.transact(store)
    worker.tracker.counts.add_events(0 if is_retry else accepted, received)
    return EventCounts(accepted=accepted, ignored=len(body.events) - accepted)


@route("PATCH /items", Access.ADMIN, max_body=BATCH_BODY)
async def patch_items(worker: Worker, body: ItemPatches) -> Patched:
    """Hide, show or describe many items at once."""
    await require_fitting_types((await worker.live.current()).catalogue, body.items)
    given: dict[str, ItemUpdate] = {}
    count = len(body.items)
    async for each in in_turns(_taken_from(body.items)):
        earlier = given.get(each["item_id"], NO_UPDATE)
        given[each["item_id"]] = ItemUpdate((), {**earlier.fields, **fields_of(each)})
    await placer.patch(worker.live, given)
    return Patched(updated=count)


@route("PATCH /items/{item_id}", Access.ADMIN)
async def patch_item(worker: Worker, item_id: str, body: ItemPatch) -> Item:
    """Hide, show or describe an item. This outranks any file."""
    await require_fitting_types((await worker.live.current()).catalogue, [body])
    await placer.patch(worker.live, {item_id: ItemUpdate((), fields_of(body))})
    return describe(await worker.live.current(), item_id)


@route("DELETE /users/{user_id}", Access.ADMIN, reply=Erased, errors=[202])
async def erase_user(worker: Worker, user_id: str) -> Response:
    """Remove a user's events, end their personal list, and keep them out of later trainings.

    202 means that all this is done, but another program is reading the store. The copies in the
    store's files are overwritten as soon as it lets go.
    """
    live = worker.live
    latest = (await live.current()).latest_known_time(user_id)
    removed = await live.transact(lambda writer: writer.erase(user_id, latest), scrub=True)
    with suppress(StoreUnavailableError):  # the background pass would do it as well
        await placer.place_waiting(live, seconds=0.05)
    reply = Erased(user_id=user_id, events_removed=removed).model_dump_json().encode()
    return Response(reply, 202 if live.store.holds_erased_rows() else 200)


async def updates_of(items: Iterable[NewItem]) -> dict[str, ItemUpdate]:
    """An item that is named twice gets both entries' users, and the later one's fields."""
    updates: dict[str, ItemUpdate] = {}
    async for item in in_turns(items):
        fields = fields_of(item.model_dump(exclude={"user_ids", "reach"}))
        fields |= item.model_dump(include={"reach"}, exclude_unset=True)
        earlier = updates.get(item.item_id, ItemUpdate())
        updates[item.item_id] = ItemUpdate(
            [*earlier.user_ids, *(item.user_ids or ())], {**earlier.fields, **fields}
        )
    return updates


def _taken_from(entries: list[T]) -> Iterator[T]:
    """Empties the list as it goes, so that a large request is not held in memory twice."""
    entries.reverse()
    while entries:
        yield entries.pop()


def _new_event(event: Event) -> NewEvent:
    moment = event.get("timestamp")
    return NewEvent(
        event["user_id"],
        event["item_id"],
        event.get("type") or UNTYPED,
        moment.timestamp() if moment else None,
        event.get("order_id") or NO_ORDER,
        event.get("quantity") or 0.0,
        event.get("value"),
        event.get("list_id"),
    )
