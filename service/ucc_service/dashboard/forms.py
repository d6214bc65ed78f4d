"""From what people type to what the API takes, and from its refusals to sentences."""

from collections.abc import Container
from typing import Any

import orjson
from pydantic import ValidationError

from ucc_model.ranking.query import QueryError
from ucc_service.api.routes import RequestError

REFUSALS = ValidationError, RequestError, QueryError


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def id_list(text: str, known: Container[str]) -> list[str]:
    """Split at line ends and commas, and trimmed. A line that is a known id stays whole."""
    parts = (
        part for line in lines(text) for part in ([line] if line in known else line.split(","))
    )
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def as_sentence(error: ValidationError | RequestError | QueryError) -> str:
    """The first problem, with the field that it is in."""
    detail: Any
    if isinstance(error, ValidationError):
        detail = error.errors()
    elif isinstance(error, QueryError):
        detail = [{"loc": [error.option], "msg": str(error)}]
    else:
        detail = orjson.loads(error.response.body)["detail"]
    if isinstance(detail, str):
        return detail
    steps = [step for step in detail[0]["loc"] if step not in ("body", "query", "rules")]
    place = " ".join(str(step + 1 if isinstance(step, int) else step) for step in steps)
    message = detail[0]["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place.replace('_', ' ').capitalize()}: {message}." if place else f"{message}."
