"""The form that adds or edits an item."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import orjson
from pydantic import BaseModel

from ucc_model.data.attribute_values import Kind, Value
from ucc_model.data.live_catalogue import LiveCatalogue
from ucc_service.dashboard.forms import lines

LIST_SEPARATOR = "|"


class ItemFields(BaseModel):
    """All as text."""

    title: str = ""
    description: str = ""
    categories: str = ""
    attribute: list[str] = []
    value: list[str] = []

    @classmethod
    def of(cls, catalogue: LiveCatalogue, item_id: str) -> Self:
        fields, attributes = catalogue.describe(item_id), catalogue.attributes_of(item_id)
        return cls(
            title=fields["title"],
            description=fields["description"],
            categories="\n".join(fields["categories"]),
            attribute=list(attributes),
            value=list(map(as_text, attributes.values())),
        )

    @property
    def attributes(self) -> dict[str, str]:
        pairs = zip(self.attribute, self.value, strict=False)
        return {name.strip(): value.strip() for name, value in pairs if name.strip()}

    def changes_from(self, old: "ItemFields", catalogue: LiveCatalogue) -> dict[str, Any]:
        """A patch of only what was edited, so that a price which has changed meanwhile stands."""
        patch: dict[str, Any] = {
            name: getattr(self, name).strip().replace("\r\n", "\n")
            for name in ("title", "description")
            if _differ(getattr(self, name), getattr(old, name))
        }
        if lines(self.categories) != lines(old.categories):
            patch["categories"] = lines(self.categories)
        before = old.attributes
        edited = {
            name: _typed(text, catalogue.attributes, name)
            for name, text in (dict.fromkeys(before, "") | self.attributes).items()
            if _differ(text, before.get(name, ""))
        }
        return patch | ({"attributes": edited} if edited else {})


def as_text(value: Value) -> str:
    if isinstance(value, list):
        return f" {LIST_SEPARATOR} ".join(value)
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _differ(typed: str, shown: str) -> bool:
    """A browser drops or rewrites the line ends in a field."""
    unbroken = str.maketrans("", "", "\r\n")
    return typed.translate(unbroken).strip() != shown.translate(unbroken).strip()


def _typed(text: str, columns: Mapping[str, Any], name: str) -> Value | None:
    """A number or boolean, unless the attribute is text. None removes the attribute."""
    if not (name in columns and set(columns[name].kinds) == {Kind.TEXT}):
        with suppress(ValueError):
            if isinstance(parsed := orjson.loads(text.lower()), bool | int | float):
                return parsed
    if LIST_SEPARATOR in text:
        return lines(text.replace(LIST_SEPARATOR, "\n"))
    return text or None
