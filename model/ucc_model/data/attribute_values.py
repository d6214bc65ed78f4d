"""What an attribute of an item may hold. The client loads this, so it needs no NumPy."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from typing import TypeAlias

Value: TypeAlias = bool | int | float | str | list[str]
"""A date is text in ISO 8601."""
Key: TypeAlias = bool | int | float | str
"""A value, or one entry of a list."""

GROUP = "item_group_id"
"""The attribute that is equal for the variants of one product, as in Google's product feeds."""
CATEGORIES = "category", "categories"
"""Conditions and rules take either for an item's categories."""
OPERATOR_MARKS = "<>=!:|"
"""Conditions and rules are written with these, so no attribute's name has one."""

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d($|[T ]\d\d:\d\d)")


class Kind(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TEXT = "text"
    """A list of text too, as one text is a list of one."""


def kind_of(value: Value) -> Kind:
    if isinstance(value, bool):
        return Kind.BOOLEAN
    if isinstance(value, int | float):
        return Kind.NUMBER
    return Kind.DATE if isinstance(value, str) and date_seconds(value) is not None else Kind.TEXT


def date_seconds(text: str) -> float | None:
    """Unix seconds, or None if it is no date. With no zone it is UTC."""
    if _ISO_DATE.match(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
