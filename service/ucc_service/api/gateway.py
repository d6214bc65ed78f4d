"""The outermost ASGI layer. It measures every request, and answers valid list requests itself.

FastAPI's routing and dependencies cost several times as much as making a list. Anything
that is not plainly valid goes on to FastAPI, whose routes call the same functions.
"""

import logging
import time
from urllib.parse import parse_qs

from fastapi import FastAPI
from pydantic import TypeAdapter, ValidationError
from starlette.types import Message, Receive, Scope, Send

from ucc_service.api.context import Context, authorization
from ucc_service.api.reads import basket_reply, filters_of, item_reply, user_reply
from ucc_service.api.schemas import MAX_BODY_BYTES, Basket, Id, ListQuery
from ucc_service.runtime.lists import NO_FILTERS, Filters

logger = logging.getLogger(__name__)

LIST_ROUTES = {
    "recommend": ("GET /recommend/{user_id}", user_reply),
    "similar": ("GET /similar/{item_id}", item_reply),
}
JSON = b"content-type", b"application/json"
TOO_LARGE = b'{"detail": "The body is over the limit of %d MiB."}' % (MAX_BODY_BYTES // 2**20)
_valid_id = TypeAdapter[str](Id).validator.validate_python


class Gateway:
    def __init__(self, app: FastAPI) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        began = time.perf_counter()
        worker: Context = self.app.state.context
        route = None
        if scope["method"] == "GET":
            route = await _answer_list(worker, scope, send)
        elif (scope["method"], scope["path"]) == ("POST", "/recommend"):
            first = await receive()
            route, receive = (
                await _answer_basket(worker, scope, first, send),
                _replaying(first, receive),
            )
        if route:
            worker.metrics.count_request(route, 200, time.perf_counter() - began)
            return

        status = 500

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if status != 413:
                await send(message)
            elif message["type"] == "http.response.start":
                await _send_json(send, 413, TOO_LARGE)  # Starlette's reply does not name the limit

        try:
            await self.app(scope, receive, watch)
        finally:
            # The template and not the path, which holds ids.
            known = "route" in scope and status != 405
            route = f"{scope['method']} {scope['route'].path_format}" if known else "other"
            seconds = time.perf_counter() - began
            worker.metrics.count_request(route, status, seconds)
            if status >= 400 or (route.split()[0] != "GET" and route != "POST /recommend"):
                logger.info(
                    "request",
                    extra={
                        "data": {"route": route, "status": status, "seconds": round(seconds, 4)}
                    },
                )


async def _answer_list(worker: Context, scope: Scope, send: Send) -> str | None:
    """Returns the route if it answered."""
    name, _, id_ = scope["path"][1:].partition("/")
    if name not in LIST_ROUTES or not _may_read(worker, scope):
        return None
    route, reply = LIST_ROUTES[name]
    try:
        id_, filters = _valid_id(id_), _filters(scope["query_string"])
    except ValidationError:
        return None
    if (body := await reply(worker, id_, filters)) is None:
        return None
    await _send_json(send, 200, body)
    return route


async def _answer_basket(worker: Context, scope: Scope, first: Message, send: Send) -> str | None:
    whole = not first.get("more_body") and len(first.get("body", b"")) <= MAX_BODY_BYTES
    if not whole or JSON not in scope["headers"] or not _may_read(worker, scope):
        return None
    try:
        basket = Basket.model_validate_json(first.get("body", b""))
    except ValidationError:
        return None
    await _send_json(send, 200, await basket_reply(worker, basket))
    return "POST /recommend"


def _replaying(first: Message, receive: Receive) -> Receive:
    unread = [first]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _may_read(worker: Context, scope: Scope) -> bool:
    return not worker.keys.read or worker.keys.may_read(authorization(scope))


async def _send_json(send: Send, status: int, body: bytes) -> None:
    headers = [JSON, (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def _filters(query_string: bytes) -> Filters:
    if not query_string:
        return NO_FILTERS
    given = parse_qs(query_string.decode("latin-1"), keep_blank_values=True)
    values = {
        name: each if name in ("exclude", "category") else each[-1] for name, each in given.items()
    }
    return filters_of(ListQuery.model_validate(values))
