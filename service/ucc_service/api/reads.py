"""The routes that return lists."""

import time

import orjson

from ucc_model.ranking.query import Entry, Query
from ucc_service.api.keys import Access
from ucc_service.api.routes import RequestError, Response, route
from ucc_service.api.schemas import (
    LIST_BODY,
    Basket,
    Item,
    ListOptions,
    Recommendations,
    SimilarItems,
)
from ucc_service.api.worker import Worker
from ucc_service.results.list_ids import Label
from ucc_service.runtime.state import State

NOT_FOUND = "No item has this id."


@route("GET /recommend/{user_id}", Access.READ, reply=Recommendations)
async def recommend(worker: Worker, user_id: str, query: ListOptions) -> Response:
    """A user's best unseen items. An unknown user gets the popular ones."""
    state = await worker.live.current()
    entries = state.recommender.recommend(Query(user_id, **query))
    return _reply(worker, state, entries, user_id=user_id)


@route("POST /recommend", Access.READ, reply=Recommendations, max_body=LIST_BODY)
async def recommend_for_basket(worker: Worker, body: Basket) -> Response:
    """Items for a basket or an anonymous visit, with or without a user."""
    state = await worker.live.current()
    user_id, basket = body.pop("user_id", None), body.pop("item_ids", ())
    options: ListOptions = body
    entries = state.recommender.recommend(Query(user_id, basket, **options))
    return _reply(worker, state, entries, user_id=user_id)


@route("GET /similar/{item_id}", Access.READ, reply=SimilarItems, errors=[404])
async def similar(worker: Worker, item_id: str, query: ListOptions) -> Response:
    """The items most like this one."""
    state = await worker.live.current()
    if item_id not in state.items.ids.rows:
        raise RequestError(404, NOT_FOUND)
    entries = state.recommender.recommend(Query(similar_to=item_id, **query))
    return _reply(worker, state, entries, item_id=item_id)


@route("GET /items/{item_id}", Access.READ, errors=[404])
async def item(worker: Worker, item_id: str) -> Item:
    """What the service knows of an item."""
    state = await worker.live.current()
    if item_id not in state.items.ids.rows:
        raise RequestError(404, NOT_FOUND)
    return describe(state, item_id)


def describe(state: State, item_id: str) -> Item:
    fields, rows = state.catalogue.describe(item_id), state.items.ids.find([item_id])
    return Item(
        item_id=item_id,
        title=fields["title"],
        categories=fields["categories"],
        description=fields["description"],
        attributes=state.catalogue.attributes_of(item_id),
        hidden=fields["hidden"],
        recommendable=bool(state.items.eligible[rows].any()),
    )


def _reply(worker: Worker, state: State, entries: list[Entry], **subject: str | None) -> Response:
    """Straight to bytes: a reply model would cost more than making the list."""
    worker.metrics.count_list({entry["source"] for entry in entries})
    list_id = worker.tracker.track(entries, Label(), subject.get("user_id"), 0, time.time())
    reply = {**subject, "model": state.model.version, "list_id": list_id, "items": entries}
    return Response(orjson.dumps(reply))
