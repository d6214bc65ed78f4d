"""What the pages show of an item."""

import re
from collections.abc import Mapping
from typing import Any

from ucc_model.data.attribute_values import Value
from ucc_service.api.items import describe
from ucc_service.dashboard.item_form import as_text
from ucc_service.runtime.scenarios import Options, query_of
from ucc_service.runtime.state import State

_PICTURE_NAME = re.compile("image|picture|photo|thumbnail", re.IGNORECASE)


def item_view(state: State, item_id: str) -> dict[str, Any]:
    """The fields of `GET /items/{id}`, with attributes as text, and its picture and audience."""
    item, placed = describe(state, item_id), state.placed.get(item_id)
    picture_name, picture = _picture(item.attributes)
    others = {name: as_text(value) for name, value in item.attributes.items()}
    others.pop(picture_name, None)
    return vars(item) | {
        "attributes": others,
        "picture": picture,
        "is_new": is_new(state, item_id),
        "audience": placed.reach if placed else 0,
    }


def explained_list(state: State, options: Options) -> list[dict[str, Any]]:
    """Each entry with its reason and its item's view. It is not counted in the results."""
    entries = state.recommender.recommend(query_of(options | {"explain": True}))
    return [{**entry, **item_view(state, entry["item_id"])} for entry in entries]


def is_new(state: State, item_id: str) -> bool:
    placed = state.placed.get(item_id)
    return placed is not None and placed.young and placed.vector is not None


def _picture(attributes: Mapping[str, Value]) -> tuple[str, str]:
    """The attribute's name and the address. Both are empty if there is none."""
    for name, value in attributes.items():
        first = str(value[0] if isinstance(value, list) and value else value)
        if _PICTURE_NAME.search(name) and first.startswith(("http://", "https://")):
            return name, first
    return "", ""
