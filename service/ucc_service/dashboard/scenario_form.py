"""The form that edits a scenario and its variants."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, TypeAdapter

from ucc_service.api.list_schemas import ListOptions
from ucc_service.dashboard.forms import lines
from ucc_service.dashboard.item_form import as_text

RULES = "where", "category", "boost", "bury", "pin", "max_per", "exclude"
"""The options that take several values and have a field of their own."""

_OPTIONS = TypeAdapter(ListOptions).json_schema()["properties"]
_REPEATABLE = {name for name, schema in _OPTIONS.items() if schema.get("type") == "array"}


class VariantRow(NamedTuple):
    name: str = ""
    share: str = ""
    serves: str = ""
    rules: str = ""


class ScenarioFields(BaseModel):
    """All as text, with one value on each line."""

    name: str = ""
    is_new: bool = False
    k: str = ""
    kind: str = ""
    include_seen: bool = False
    where: str = ""
    category: str = ""
    boost: str = ""
    bury: str = ""
    pin: str = ""
    max_per: str = ""
    exclude: str = ""
    other: str = ""
    goal: str = "clicks"
    variant: list[str] = []
    share: list[str] = []
    serves: list[str] = []
    rules: list[str] = []
    preview_user: str = ""
    preview_item: str = ""

    @classmethod
    def of(cls, name: str, scenario: Mapping[str, Any]) -> Self:
        rest = dict(scenario)
        variants = [dict(each) for each in rest.pop("variants", ())]
        rules: dict[str, Any] = {rule: "\n".join(rest.pop(rule, ())) for rule in RULES}
        return cls(
            name=name,
            k=str(rest.pop("k", "")),
            kind=rest.pop("kind", ""),
            include_seen=rest.pop("include_seen", False),
            goal=rest.pop("goal", "clicks"),
            **rules,
            other=_written(rest),
            variant=[each.pop("name") for each in variants],
            share=[str(each.pop("share", 1)).removesuffix(".0") for each in variants],
            serves=[each.pop("kind", "") for each in variants],
            rules=list(map(_written, variants)),
        )

    @property
    def variants(self) -> list[VariantRow]:
        rows = map(VariantRow, self.variant, self.share, self.serves, self.rules)
        return [row for row in rows if any(map(str.strip, row))]

    def as_scenario(self) -> dict[str, Any]:
        """As `PUT /scenarios/{name}` takes it, and not yet checked."""
        given = {
            "k": self.k.strip(),
            "kind": self.kind,
            "include_seen": self.include_seen,
            **{rule: lines(getattr(self, rule)) for rule in RULES},
            "variants": list(map(_variant, self.variants)),
            "goal": self.goal if self.variants else None,
        }
        return _parsed(self.other) | {name: value for name, value in given.items() if value}


def _variant(row: VariantRow) -> dict[str, Any]:
    own = {"name": row.name.strip(), "share": row.share.strip() or 1}
    return _parsed(row.rules) | own | ({"kind": row.serves} if row.serves else {})


def _written(options: Mapping[str, Any]) -> str:
    """A line of `option: value` for each value."""
    return "\n".join(
        f"{name}: {as_text(value)}"
        for name, given in options.items()
        for value in (given if isinstance(given, list) else [given])
    )


def _parsed(text: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for line in lines(text):
        name, _, value = map(str.strip, line.partition(":"))
        if name in _REPEATABLE:
            options.setdefault(name, []).append(value)
        else:
            options[name] = value
    return options
