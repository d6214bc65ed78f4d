"""From what a request says of items to the fields that are stored, with their types checked."""

from collections.abc import Iterable, Mapping
from typing import Any

from ucc_model.data.attribute_values import Kind, kind_of
from ucc_model.data.live_catalogue import ATTRIBUTE, LiveCatalogue
from ucc_service.api.routes import invalid
from ucc_service.runtime.live import in_turns

MAX_ATTRIBUTES = 500
"""Distinct names in a catalogue. Each costs every worker four bytes for each item."""


def fields_of(patch: Mapping[str, Any]) -> dict[str, Any]:
    """Each attribute is a field of its own, so that setting one keeps the others."""
    fields = {name: value for name, value in patch.items() if value is not None}
    fields.pop("item_id", None)
    attributes = fields.pop("attributes", {})
    return fields | {ATTRIBUTE + name: value for name, value in attributes.items()}


async def require_fitting_types(
    catalogue: LiveCatalogue, patches: Iterable[Mapping[str, Any]]
) -> None:
    """A price that is sent as text would otherwise drop out of every filter, unnoticed."""
    kinds = {name: set(column.kinds) for name, column in catalogue.attributes.items()}
    lengths = set(+catalogue.vector_lengths)
    async for patch in in_turns(patches):
        for name, value in (patch.get("attributes") or {}).items():
            if name not in kinds:
                _require_room_for(name, kinds)
                kinds[name] = set()
            if value is not None:
                _require_kind(name, kind_of(value), kinds[name])
        if vector := patch.get("vector"):
            lengths = lengths or {len(vector)}
            if len(vector) not in lengths:
                message = f"Other items' vectors have {min(lengths)} numbers, not {len(vector)}."
                raise invalid(message, "body", "vector")


def _require_room_for(name: str, known: Mapping[str, object]) -> None:
    if len(known) >= MAX_ATTRIBUTES:
        message = f"A catalogue has at most {MAX_ATTRIBUTES} attributes."
        raise invalid(message, "body", "attributes", name)
    for other in known:
        if other.casefold() == name.casefold():
            message = f"The catalogue spells the attribute {name!r} as {other!r}."
            raise invalid(message, "body", "attributes", name)


def _require_kind(name: str, kind: Kind, kinds: set[Kind]) -> None:
    """The first value of an attribute sets its kind."""
    if not kinds:
        kinds.add(kind)
    elif kind not in kinds and not (kind is Kind.DATE and Kind.TEXT in kinds):
        message = f"The attribute {name!r} has the type {' or '.join(sorted(kinds))}, not {kind}."
        raise invalid(message, "body", "attributes", name)
