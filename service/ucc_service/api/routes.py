"""The route table. The gateway answers from it, and OpenAPI is written from it.

To add a route, decorate a handler in a module that `app.py` imports:

    @route("GET /similar/{item_id}", Access.READ, reply=SimilarItems, errors=[404])
    async def similar(worker: Worker, item_id: str, query: ListOptions) -> Response: ...

After the worker, a handler takes the path's id by its name, and `query` and `body` if it has
them. Their annotations say what is valid, and a query's is a TypedDict.
It returns a pydantic model or a `Response`.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, get_type_hints

import orjson
from pydantic import BaseModel, TypeAdapter

from ucc_service.api.keys import Access
from ucc_service.api.schemas import SMALL_BODY, NoOptions

JSON = "application/json"


class Response(NamedTuple):
    body: bytes
    status: int = 200
    media_type: str | None = JSON
    """None if the headers describe the body already."""
    headers: Sequence[tuple[bytes, bytes]] = ()


class RequestError(Exception):
    """Ends a request with this status and `{"detail": ...}`."""

    def __init__(
        self, status: int, detail: object, headers: Mapping[str, str] | None = None
    ) -> None:
        encoded = [(name.encode(), value.encode()) for name, value in (headers or {}).items()]
        self.response = Response(orjson.dumps({"detail": detail}), status, headers=encoded)


def invalid(message: str, *place: str) -> RequestError:
    """A 422 in the form that pydantic's own have."""
    return RequestError(422, [{"loc": place, "msg": message, "type": "value_error"}])


Handler = Callable[..., Awaitable[BaseModel | Response]]
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True)
class Route:
    name: str
    """The method and the path's template. Logs and metrics show this, and never the ids."""
    access: Access
    handler: Handler
    id_name: str | None
    """The parameter that ends the path. It takes the whole rest, so an id may hold a slash."""
    query: TypeAdapter[Any]
    takes_query: bool
    query_is_required: bool
    """If not, an empty query is passed on as `{}` without a check."""
    repeatable: frozenset[str]
    """The query's options that are lists."""
    body: TypeAdapter[Any] | None
    body_is_optional: bool
    max_body: int
    reply: type | None
    """None for plain text."""
    errors: Sequence[int]
    """The statuses that the handler itself may answer with, beside 200."""

    @property
    def method(self) -> str:
        return self.name.split()[0]

    @property
    def path(self) -> str:
        return self.name.split()[1]


ROUTES: dict[str, dict[str, Route]] = {}
"""By path and then by method. Every id is written as `{}` here, whatever its name."""


def route(
    name: str,
    access: Access,
    reply: type | None = None,
    errors: Sequence[int] = (),
    max_body: int = SMALL_BODY,
) -> Callable[[H], H]:
    def add(handler: H) -> H:
        hints = get_type_hints(handler, include_extras=True)
        parameters = inspect.signature(handler).parameters
        id_name = next(iter(re.findall(r"{(\w+)}$", name)), None)
        query = TypeAdapter(hints.get("query", NoOptions))
        query_schema = query.json_schema()
        options = query_schema["properties"]
        added = Route(
            name=name,
            access=access,
            handler=handler,
            id_name=id_name,
            query=query,
            takes_query="query" in hints,
            query_is_required="required" in query_schema,
            repeatable=frozenset(each for each in options if options[each].get("type") == "array"),
            body=TypeAdapter(hints["body"]) if "body" in hints else None,
            body_is_optional="body" in hints and parameters["body"].default is None,
            max_body=max_body,
            reply=reply or _model_or_none(hints["return"]),
            errors=errors,
        )
        ROUTES.setdefault(added.path.replace(f"{{{id_name}}}", "{}"), {})[added.method] = added
        return handler

    return add


def find(method: str, path: str) -> tuple[Route | None, str]:
    """The route and the id in the path. No route if the path is not the API's."""
    slash = path.find("/", 1) + 1
    fixed = {} if path.endswith("{}") else ROUTES.get(path, {})
    with_id = ROUTES.get(path[:slash] + "{}", {}) if 0 < slash < len(path) else {}
    if found := fixed.get(method) or with_id.get(method):
        return found, path[slash:]
    if allowed := {*fixed, *with_id}:
        raise RequestError(405, "Method Not Allowed", {"allow": ", ".join(sorted(allowed))})
    return None, ""


def _model_or_none(hint: Any) -> type[BaseModel] | None:
    return hint if isinstance(hint, type) and issubclass(hint, BaseModel) else None
