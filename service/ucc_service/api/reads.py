"""The routes that return lists."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response

from ucc_service.api.context import Context, Worker, require_reader
from ucc_service.api.paths import ITEM_ID, USER_ID
from ucc_service.api.schemas import (
    Basket,
    Id,
    Item,
    ListQuery,
    Problem,
    Recommendations,
    SimilarItems,
)
from ucc_service.runtime import lists
from ucc_service.runtime.lists import Entry, Filters
from ucc_service.runtime.state import State

router = APIRouter(
    dependencies=[Depends(require_reader)], responses={401: {"model": Problem}}, tags=["reads"]
)
NOT_FOUND = "No item has this id."


@router.get(f"/recommend/{USER_ID}", response_model=Recommendations)
async def recommend(
    user_id: Annotated[Id, Path(examples=["ana"])],
    query: Annotated[ListQuery, Query()],
    worker: Worker,
) -> Response:
    """A user's best unseen items. An unknown user gets the popular ones."""
    return _json(await user_reply(worker, user_id, filters_of(query)))


@router.post("/recommend", response_model=Recommendations)
async def recommend_for_basket(basket: Basket, worker: Worker) -> Response:
    """Items for a basket or an anonymous visit, with or without a user."""
    return _json(await basket_reply(worker, basket))


@router.get(f"/similar/{ITEM_ID}", response_model=SimilarItems, responses={404: {"model": Problem}})
async def similar(
    item_id: Annotated[Id, Path(examples=["teapot"])],
    query: Annotated[ListQuery, Query()],
    worker: Worker,
) -> Response:
    """The items most like this one."""
    if (body := await item_reply(worker, item_id, filters_of(query))) is None:
        raise HTTPException(404, NOT_FOUND)
    return _json(body)


@router.get(f"/items/{ITEM_ID}", responses={404: {"model": Problem}})
async def item(item_id: Annotated[Id, Path(examples=["teapot"])], worker: Worker) -> Item:
    """What the service knows of an item."""
    state = await worker.live.current()
    if item_id not in state.shelf.items.rows:
        raise HTTPException(404, NOT_FOUND)
    return describe(state, item_id)


def describe(state: State, item_id: str) -> Item:
    fields, rows = state.items.describe(item_id), state.shelf.items.find([item_id])
    return Item(
        item_id=item_id,
        title=fields["title"],
        categories=fields["categories"],
        hidden=fields["hidden"],
        recommendable=any(state.shelf.has_vector(row) and state.shelf.shown[row] for row in rows),
    )


def filters_of(query: ListQuery) -> Filters:
    return Filters(query.k, query.exclude, query.category, query.include_seen)


async def user_reply(worker: Context, user_id: str, filters: Filters) -> bytes:
    state = await worker.live.current()
    return _reply(worker, state, "user_id", user_id, lists.recommend(state, user_id, filters))


async def basket_reply(worker: Context, basket: Basket) -> bytes:
    state = await worker.live.current()
    entries = lists.recommend(state, basket.user_id, filters_of(basket), basket.item_ids)
    return _reply(worker, state, "user_id", basket.user_id, entries)


async def item_reply(worker: Context, item_id: str, filters: Filters) -> bytes | None:
    state = await worker.live.current()
    entries = lists.similar(state, item_id, filters)
    return None if entries is None else _reply(worker, state, "item_id", item_id, entries)


def _reply(
    worker: Context, state: State, name: str, id_: str | None, entries: list[Entry]
) -> bytes:
    worker.metrics.count_list({entry["source"] for entry in entries})
    return orjson.dumps({name: id_, "model": state.model.version, "items": entries})


def _json(body: bytes) -> Response:
    return Response(body, media_type="application/json")
