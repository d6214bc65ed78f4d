"""The API's OpenAPI description, written from the route table."""

import inspect
from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from ucc_service.api.keys import Access
from ucc_service.api.routes import JSON, ROUTES, Route
from ucc_service.api.schemas import EXAMPLE_IDS, Id, Invalid, Problem

Json = dict[str, Any]


@cache
def openapi() -> Json:
    named_schemas: Json = {}

    def schema_of(type_: Any) -> Json:
        adapter = type_ if isinstance(type_, TypeAdapter) else TypeAdapter(type_)
        schemas, shared = TypeAdapter.json_schemas(
            [("it", "validation", adapter)], ref_template="#/components/schemas/{model}"
        )
        named_schemas.update(shared.get("$defs", {}))
        return schemas["it", "validation"]

    paths: dict[str, Json] = {}
    for by_method in ROUTES.values():
        for route in by_method.values():
            paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schema_of)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "UCC",
            "summary": "Top-20 lists, with new items shown at once.",
            "version": version("ucc-recommender"),
        },
        "paths": paths,
        "components": {
            "schemas": named_schemas,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, schema_of: Callable[[Any], Json]) -> Json:
    name = route.handler.__name__
    operation: Json = {
        "operationId": name,
        "summary": name.replace("_", " ").capitalize(),
        "description": inspect.getdoc(route.handler) or "",
        "tags": [route.handler.__module__.rpartition(".")[2]],
        "parameters": _parameters(route, schema_of),
        "responses": _responses(route, schema_of),
    }
    if route.access is not Access.OPEN:
        operation["security"] = [{"key": []}]
    if route.body:
        content = {JSON: {"schema": schema_of(route.body)}}
        operation["requestBody"] = {"required": not route.body_is_optional, "content": content}
    return operation


def _parameters(route: Route, schema_of: Callable[[Any], Json]) -> list[Json]:
    found: list[Json] = []
    if route.id_name:
        schema = schema_of(Id) | {"examples": [EXAMPLE_IDS.get(route.id_name, "example")]}
        found.append({"name": route.id_name, "in": "path", "required": True, "schema": schema})
    query = route.query.json_schema()
    for name, schema in query["properties"].items():
        required, description = name in query.get("required", ()), schema.get("description", "")
        found.append(
            {
                "name": name,
                "in": "query",
                "required": required,
                "description": description,
                "schema": schema,
            }
        )
    return found


def _responses(route: Route, schema_of: Callable[[Any], Json]) -> Json:
    statuses = {200, 422, 503, *route.errors}
    if route.access is not Access.OPEN:
        statuses.add(401)
    if route.body:
        statuses.add(413)

    def content(status: int) -> Json:
        if status >= 400:
            return {JSON: {"schema": schema_of(Invalid if status == 422 else Problem)}}
        if route.reply:
            return {JSON: {"schema": schema_of(route.reply)}}
        return {"text/plain": {"schema": {"type": "string"}}}

    return {
        str(status): {"description": HTTPStatus(status).phrase, "content": content(status)}
        for status in sorted(statuses)
    }
