"""The outermost ASGI layer. It answers the API from the route table, and measures every request.

FastAPI's routing and dependencies cost several times as much as making a list, so FastAPI gets
only what the table does not have: the dashboard and the API's description.
"""

import logging
import time

from fastapi import FastAPI
from starlette.types import Message, Receive, Scope, Send

from ucc_model.ranking.query import QueryError
from ucc_service.api.keys import Access
from ucc_service.api.parsing import arguments_of, header, read_body
from ucc_service.api.routes import RequestError, Response, Route, find, invalid
from ucc_service.api.schemas import SMALL_BODY
from ucc_service.api.worker import Worker
from ucc_service.runtime.health import NotReadyError
from ucc_service.store.store import StoreLostError, StoreUnavailableError

logger = logging.getLogger(__name__)

UNKNOWN_ROUTE = "other"
PROBES = {"GET /healthz", "GET /readyz", "GET /metrics"}
"""These are no part of the traffic that the dashboard charts."""
KEY_NEEDED = {
    Access.READ: "Reads need the read key",
    Access.ADMIN: "This needs the admin key, which `ucc key` shows",
}


class Gateway:
    def __init__(self, app: FastAPI, worker: Worker) -> None:
        self.app, self.worker = app, worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        began, route = time.perf_counter(), None
        try:
            route, id_ = find(
                scope["method"], scope["path"].removeprefix(scope.get("root_path", ""))
            )
            if route:
                response = await self._answer(route, id_, scope, receive)
            else:
                response = await self._page(scope, receive)
        except Exception as error:
            response = _response_for(error)
        await _send(send, response)

        name = route.name if route else _page_name(scope, response.status)
        seconds = time.perf_counter() - began
        self.worker.metrics.count_request(name, response.status, seconds)
        is_read = scope["method"] == "GET" or (route and route.access is Access.READ)
        if route and name not in PROBES:
            self.worker.tracker.counts.add_request(
                bool(is_read), response.status, seconds, time.time()
            )
        if response.status >= 400 or not is_read:
            data = {"route": name, "status": response.status, "seconds": round(seconds, 4)}
            logger.info("request", extra={"data": data})

    async def _answer(self, route: Route, id_: str, scope: Scope, receive: Receive) -> Response:
        """The key comes first, so that a stranger's body is never read."""
        keys = self.worker.keys
        if keys.guards(route.access) and not keys.allow(
            route.access, header(scope, b"authorization")
        ):
            detail = f"{KEY_NEEDED[route.access]}: send Authorization: Bearer KEY."
            raise RequestError(401, detail, {"www-authenticate": "Bearer"})
        reply = await route.handler(self.worker, **await arguments_of(route, id_, scope, receive))
        return reply if isinstance(reply, Response) else Response(reply.model_dump_json().encode())

    async def _page(self, scope: Scope, receive: Receive) -> Response:
        """FastAPI's whole reply. Until it is sent, a failure can still become an error's reply."""
        unread: list[Message] = [
            {"type": "http.request", "body": await read_body(scope, receive, SMALL_BODY)}
        ]
        sent: list[Message] = []

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def keep(message: Message) -> None:
            sent.append(message)

        await self.app(scope, replay, keep)
        start, *parts = sent
        body = b"".join(part.get("body", b"") for part in parts)
        return Response(body, start["status"], None, start["headers"])


def _response_for(error: Exception) -> Response:
    match error:
        case RequestError():
            return error.response
        case QueryError():
            return invalid(str(error), "query", error.option).response
        case NotReadyError() | StoreLostError():
            return RequestError(503, str(error), {"retry-after": "1"}).response
        case StoreUnavailableError():
            logger.error("%s", error)
            detail = "The store is locked, full or unreachable. It is safe to send this again."
            return RequestError(503, detail, {"retry-after": "1"}).response
    logger.error("A request crashed.", exc_info=error)
    return RequestError(500, "Something went wrong. The service's log has the cause.").response


def _page_name(scope: Scope, status: int) -> str:
    known = "route" in scope and status != 405
    return f"{scope['method']} {scope['route'].path_format}" if known else UNKNOWN_ROUTE


async def _send(send: Send, response: Response) -> None:
    body, status, media_type, headers = response
    if media_type:
        described = (b"content-type", media_type.encode()), (b"content-length", b"%d" % len(body))
        headers = (*described, *headers)
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
