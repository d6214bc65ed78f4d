"""The routes that return lists. `_answer` turns each one's options into its query and reply."""

import time
from typing import Any

import orjson

from ucc_model.ranking.query import ListKind, Query, QueryError
from ucc_service.api.items import require_item
from ucc_service.api.keys import Access
from ucc_service.api.list_schemas import (
    MAX_CAPPED,
    MAX_DETAILED,
    Basket,
    ListOptions,
    Recommendations,
    SimilarItems,
    ViewerOptions,
)
from ucc_service.api.routes import Response, route
from ucc_service.api.schemas import LIST_BODY, MAX_K
from ucc_service.api.worker import Worker
from ucc_service.runtime.scenarios import query_of, with_scenario
from ucc_service.runtime.state import State


@route("GET /recommend/{user_id}", Access.READ, reply=Recommendations)
async def recommend(worker: Worker, user_id: str, query: ListOptions) -> Response:
    """A user's best unseen items. An unknown user gets the popular ones."""
    return _answer(worker, await worker.live.current(), {**query, "user_id": user_id})


@route("POST /recommend", Access.READ, reply=Recommendations, max_body=LIST_BODY)
async def recommend_for_basket(worker: Worker, body: Basket) -> Response:
    """Items for a basket or a visit, or given ids in the best order, with or without a user."""
    options: dict[str, Any] = dict(body)
    options["basket"] = options.pop("item_ids", ())
    return _answer(worker, await worker.live.current(), options)


@route("GET /similar/{item_id}", Access.READ, reply=SimilarItems, errors=[404])
async def similar(worker: Worker, item_id: str, query: ViewerOptions) -> Response:
    """The items most like this one."""
    state = await worker.live.current()
    require_item(state, item_id, or_removed=True)
    return _answer(worker, state, {**query, "similar_to": item_id})


@route("GET /together/{item_id}", Access.READ, reply=SimilarItems, errors=[404])
async def together(worker: Worker, item_id: str, query: ViewerOptions) -> Response:
    """What goes into the same order or visit as this item."""
    state = await worker.live.current()
    require_item(state, item_id, or_removed=True)
    return _answer(worker, state, {**query, "similar_to": item_id}, "together")


@route("GET /trending", Access.READ, reply=Recommendations)
async def trending(worker: Worker, query: ViewerOptions) -> Response:
    """What is taken most just now."""
    return _answer(worker, await worker.live.current(), dict(query), "trending")


@route("GET /new", Access.READ, reply=Recommendations)
async def new_arrivals(worker: Worker, query: ViewerOptions) -> Response:
    """The latest arrivals."""
    return _answer(worker, await worker.live.current(), dict(query), "new")


@route("GET /buy-again/{user_id}", Access.READ, reply=Recommendations)
async def buy_again(worker: Worker, user_id: str, query: ListOptions) -> Response:
    """The user's own purchases that are likeliest next. It is empty if they have none."""
    return _answer(worker, await worker.live.current(), {**query, "user_id": user_id}, "buy-again")


def _answer(
    worker: Worker, state: State, options: dict[str, Any], kind: ListKind = "recommend"
) -> Response:
    """`kind` is the route's, which a scenario may replace.

    The reply goes straight to bytes: a reply model would cost more than making the list.
    """
    label, options = with_scenario(state, options)
    options.setdefault("kind", kind)
    query = query_of(options)
    _require_bounded(query)
    entries = state.recommender.recommend(query)
    worker.metrics.count_list({entry["source"] for entry in entries})
    list_id = worker.tracker.track(entries, label, query.user_id, query.offset, time.time())
    subject = {"item_id": query.similar_to} if query.similar_to else {"user_id": query.user_id}
    reply = {**subject, "model": state.model.version, "list_id": list_id, "items": entries}
    if label.variant:
        reply["variant"] = label.variant
    return Response(orjson.dumps(reply))


def _require_bounded(query: Query) -> None:
    """The limits that span several options, and so a request's and its scenario's."""
    most = MAX_CAPPED if query.max_per else MAX_K
    if query.offset + query.k > most:
        with_caps = "With max_per, " if query.max_per else ""
        raise QueryError("k", f"{with_caps}offset and k may add up to {most} at most.")
    if (query.fields or query.explain) and query.k > MAX_DETAILED:
        raise QueryError("k", f"With fields or explain, k is at most {MAX_DETAILED}. Use offset.")
