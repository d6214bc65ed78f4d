"""The routes that change something. Each is one transaction, durable before the reply."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Path

from ucc_model.data.effects import UNTYPED
from ucc_model.data.events import NO_ORDER
from ucc_service.api.context import Worker, require_admin
from ucc_service.api.paths import ITEM_ID, USER_ID
from ucc_service.api.reads import describe
from ucc_service.api.schemas import (
    Erased,
    EventCounts,
    Events,
    Id,
    Item,
    ItemPatch,
    ItemPatches,
    NewItem,
    Patched,
    Problem,
    Refreshed,
    RefreshRequest,
)
from ucc_service.runtime import placer
from ucc_service.runtime.live import in_turns
from ucc_service.runtime.refresh import News
from ucc_service.store.records import ItemField, NewEvent, Record
from ucc_service.store.store import StoreUnavailableError

router = APIRouter(
    dependencies=[Depends(require_admin)],
    responses={status: {"model": Problem} for status in (401, 413, 503)},
    tags=["writes"],
)


@router.post("/items/cold-refresh")
async def cold_refresh(worker: Worker, request: RefreshRequest | None = None) -> Refreshed:
    """Make new or cold items recommendable at once. No body: every cold item with new events."""
    requested = None if request is None or request.items is None else await news_of(request.items)
    return Refreshed(items=await placer.refresh(worker.live, requested))


@router.post("/events")
async def add_events(batch: Events, worker: Worker) -> EventCounts:
    """Record what users did. Their next lists show it."""
    events = [
        NewEvent(
            event.user_id,
            event.item_id,
            event.type or UNTYPED,
            event.timestamp.timestamp() if event.timestamp else None,
            event.order_id or NO_ORDER,
            event.quantity or 0.0,
            event.value,
            event.list_id,
        )
        async for event in in_turns(batch.events)
    ]
    accepted = await worker.live.transact(lambda writer: writer.add_events(events))
    return EventCounts(accepted=accepted, ignored=len(events) - accepted)


@router.patch("/items")
async def patch_items(batch: ItemPatches, worker: Worker) -> Patched:
    """Hide, show or describe many items at once."""
    await worker.live.write(
        [change for each in batch.items for change in _changes(each.item_id, each)]
    )
    return Patched(updated=len(batch.items))


@router.patch(f"/items/{ITEM_ID}")
async def patch_item(
    item_id: Annotated[Id, Path(examples=["teapot"])], patch: ItemPatch, worker: Worker
) -> Item:
    """Hide, show or describe an item. This outranks any file."""
    await worker.live.write(_changes(item_id, patch))
    return describe(await worker.live.current(), item_id)


@router.delete(f"/users/{USER_ID}")
async def erase_user(user_id: Annotated[Id, Path(examples=["ana"])], worker: Worker) -> Erased:
    """Remove a user's events, end their personal list, and keep them out of later trainings."""
    removed = await worker.live.transact(lambda writer: writer.erase(user_id), scrub=True)
    with suppress(StoreUnavailableError):  # the background pass would do it as well
        await placer.place_waiting(worker.live, seconds=0.05)
    return Erased(user_id=user_id, events_removed=removed)


async def news_of(items: Iterable[NewItem]) -> dict[str, News]:
    """An item that is named twice gets both entries' users, and the later one's fields."""
    news: dict[str, News] = {}
    async for item in in_turns(items):
        fields = item.model_dump(include={"similar_to", "title", "categories"}, exclude_none=True)
        fields |= item.model_dump(include={"reach"}, exclude_unset=True)
        earlier = news.get(item.item_id, News())
        news[item.item_id] = News(
            [*earlier.user_ids, *(item.user_ids or ())], {**earlier.fields, **fields}
        )
    return news


def _changes(item_id: str, patch: ItemPatch) -> list[Record]:
    fields = patch.model_dump(exclude={"item_id"}, exclude_none=True)
    return [ItemField(item_id, name, value) for name, value in fields.items()]
