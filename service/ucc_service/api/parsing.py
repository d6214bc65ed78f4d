"""From a request's path, query and body to a handler's arguments, at a bounded cost."""

import asyncio
import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from pydantic import TypeAdapter, ValidationError
from starlette.types import Receive, Scope

from ucc_service.api.routes import RequestError, Route, invalid
from ucc_service.api.schemas import MAX_FIELDS, Id

INLINE_BYTES = 2**14
"""A longer query or body may take some milliseconds, so it is parsed off the event loop."""
REPORTED_ERRORS = 20

_valid_id = TypeAdapter[str](Id).validator.validate_python
_JSON_TYPE = re.compile(rb"application/(.+\+)?json *(;|$)", re.IGNORECASE)


def header(scope: Scope, name: bytes) -> bytes:
    for key, value in scope["headers"]:
        if key == name:
            return bytes(value)
    return b""


async def arguments_of(route: Route, id_: str, scope: Scope, receive: Receive) -> dict[str, Any]:
    """Raises `RequestError` with 413 or 422."""
    body = await read_body(scope, receive, route.max_body) if route.body else b""
    if body and not _JSON_TYPE.match(header(scope, b"content-type")):
        raise invalid("Send JSON, with the header Content-Type: application/json", "body")
    query = scope["query_string"]
    if len(query) + len(body) > INLINE_BYTES:
        return await asyncio.to_thread(_parse, route, id_, query, body)
    return _parse(route, id_, query, body)


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    parts, size = [], 0
    declared = int(header(scope, b"content-length") or 0)
    while max(declared, size) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise RequestError(400, "The body was cut off.")
        parts.append(message.get("body", b""))
        size += len(parts[-1])
        if size <= limit and not message.get("more_body"):
            return b"".join(parts)
    named = f"{limit // 2**20} MiB" if limit >= 2**20 else f"{limit // 2**10} KiB"
    raise RequestError(413, f"The body is over this route's limit of {named}.")


def _parse(route: Route, id_: str, query: bytes, body: bytes) -> dict[str, Any]:
    arguments: dict[str, Any] = {"query": {}} if route.takes_query else {}
    if route.id_name:
        arguments[route.id_name] = _validate(_valid_id, id_, ("path", route.id_name))
    if query or route.query_is_required:
        options = _validate(
            route.query.validator.validate_python, _options(route, query), ("query",)
        )
        if route.takes_query:
            arguments["query"] = options
    if route.body and (body or not route.body_is_optional):
        decoded = _decode(body)
        try:
            arguments["body"] = _validate(route.body.validator.validate_python, decoded, ("body",))
        except RequestError:
            _free_gradually(decoded)
            raise
    return arguments


def _free_gradually(body: object) -> None:
    """Freeing a million values in one go would hold up the event loop."""
    for entries in body.values() if isinstance(body, dict) else [body]:
        while isinstance(entries, list) and entries:
            entries.pop()


def _options(route: Route, query: bytes) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in parse_qsl(query.decode("latin-1"), keep_blank_values=True):
        if name in route.repeatable:
            options.setdefault(name, []).append(value)
        else:
            options[name] = value
    return _bounded(options, "query")


def _decode(body: bytes) -> Any:
    try:
        return _DECODER.decode(body.removeprefix(BOM_UTF8).decode())
    except (ValueError, RecursionError) as error:
        raise invalid(f"This is not valid JSON: {error}", "body") from None


def _bounded(fields: dict[str, Any], part: str = "body") -> dict[str, Any]:
    """Each unknown field would become an error of its own."""
    if len(fields) > MAX_FIELDS:
        raise invalid(f"An object has more than {MAX_FIELDS} fields.", part)
    return fields


# The hook also lets other threads run between objects, which a parser in C never would.
_DECODER = json.JSONDecoder(object_hook=_bounded)


def _validate(check: Callable[[Any], Any], value: object, place: tuple[str, ...]) -> Any:
    try:
        return check(value)
    except ValidationError as error:
        # The input is left out: it may be huge, or NaN, which JSON cannot hold.
        found = error.errors(include_url=False, include_context=False, include_input=False)
        problems = [
            each | {"loc": [*place, *map(_shortened, each["loc"])]}
            for each in found[:REPORTED_ERRORS]
        ]
        raise RequestError(422, problems) from None


def _shortened(step: int | str) -> int | str:
    return step[:100] if isinstance(step, str) else step
