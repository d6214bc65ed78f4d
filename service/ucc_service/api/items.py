"""The routes that look items up, and the one that removes an item."""

import asyncio
from itertools import islice

from ucc_model.data.live_catalogue import REMOVED
from ucc_service.api.keys import Access
from ucc_service.api.routes import RequestError, route
from ucc_service.api.schemas import PAGE_LENGTH, FoundItems, Item, ItemSearch, Removed
from ucc_service.api.worker import Worker
from ucc_service.runtime.state import State
from ucc_service.store.records import ItemField


@route("GET /items/{item_id}", Access.READ, errors=[404])
async def item(worker: Worker, item_id: str) -> Item:
    """What the service knows of an item."""
    state = await worker.live.current()
    require_item(state, item_id)
    return describe(state, item_id)


@route("GET /items", Access.ADMIN)
async def search_items(worker: Worker, query: ItemSearch) -> FoundItems:
    """The items whose id or title has each word of `q`, hidden ones too."""
    state = await worker.live.current()
    found = await asyncio.to_thread(state.catalogue.search, query.get("q", ""))
    page = islice(found, query.get("offset", 0), None)
    items = [describe(state, item_id) for item_id in islice(page, query.get("k", PAGE_LENGTH))]
    return FoundItems(total=len(found), items=items)


@route("DELETE /items/{item_id}", Access.ADMIN)
async def remove_item(worker: Worker, item_id: str) -> Removed:
    """Take an item out of all lists and look-ups, whatever later files say. Its events stay.

    A cold-refresh of it, or a PATCH that sets `hidden`, brings it back.
    """
    await worker.live.write([ItemField(item_id, "hidden", REMOVED)])
    return Removed(item_id=item_id)


def require_item(state: State, item_id: str, or_removed: bool = False) -> None:
    """A removed item's page may still want a list of others."""
    is_gone = not or_removed and state.catalogue.is_removed(item_id)
    if is_gone or item_id not in state.items.ids.rows:
        raise RequestError(404, "No item has this id.")


def describe(state: State, item_id: str) -> Item:
    fields, rows = state.catalogue.describe(item_id), state.items.ids.find([item_id])
    return Item(
        item_id=item_id,
        title=fields["title"],
        categories=fields["categories"],
        description=fields["description"],
        attributes=state.catalogue.attributes_of(item_id),
        hidden=bool(fields["hidden"]),
        recommendable=bool(state.items.eligible[rows].any()),
    )
