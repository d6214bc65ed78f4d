"""Requests and replies, with their limits. The client loads this, so it needs only pydantic."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, NotRequired, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    model_validator,
    with_config,
)
from typing_extensions import TypedDict

from ucc_model.data.attribute_values import OPERATOR_MARKS, Value
from ucc_model.data.effects import UNTYPED, type_name
from ucc_model.limits import MAX_ID_LENGTH

SMALL_BODY, LIST_BODY, BATCH_BODY = 2**18, 2**20, 2**24
"""In bytes. They hold one item's longest fields, 20,000 UUIDs, and 50,000 full events."""
MAX_FIELDS = 200
"""In any one JSON object, and in a query."""
MAX_K = 10_000
MAX_IDS = 10_000
"""In `exclude`, in a basket, and in one item's `user_ids`."""
MAX_EVENTS = 50_000
"""In a request. A refresh's `user_ids` are events too."""
MAX_REFRESHED_ITEMS = 10_000
MAX_PATCHED_ITEMS = 100_000
MAX_ITEM_VALUES, MAX_VECTOR_NUMBERS = 400_000, 1_000_000
"""In all the items of a request. Each field, attribute and entry of a list is a value."""
MAX_NAMES = 100
"""Categories, and `similar_to` items."""
MAX_TITLE_LENGTH = 2_000
"""And that of an attribute's text."""
MAX_DESCRIPTION_LENGTH = 20_000
MAX_VECTOR_LENGTH = 4_096
MAX_NAME_LENGTH = 100
MAX_LIST_ID_LENGTH = 2_500
EXAMPLE_IDS = {"user_id": "customer-1", "item_id": "rustic-teapot", "name": "home"}
EXAMPLE_VERSION = "20270102-093000-1a2b"
PAGE_LENGTH, MAX_PAGE_LENGTH = 50, 1_000


def text(shortest: int, longest: int) -> StringConstraints:
    # PostgreSQL cannot store NUL.
    return StringConstraints(min_length=shortest, max_length=longest, pattern=r"^[^\x00]*$")


def at_most(entries: int) -> Any:
    """For a list. It stops at the first bad entry, so that errors cannot pile up."""
    return Field(max_length=entries, fail_fast=True)


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _none_unless_list_id(value: object) -> object:
    """A mangled id comes from a visitor's link, and must not cost the shop a batch of events."""
    given = _whole_number_as_text(value)
    is_plausible = isinstance(given, str) and 0 < len(given) <= MAX_LIST_ID_LENGTH
    return given if is_plausible and str(given).isprintable() else None


def _as_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Id = Annotated[str, text(1, MAX_ID_LENGTH), BeforeValidator(_whole_number_as_text)]
Ids = Annotated[list[Id], at_most(MAX_IDS)]
Names = Annotated[list[Id], at_most(MAX_NAMES)]
Title = Annotated[str, text(0, MAX_TITLE_LENGTH)]
Description = Annotated[str, text(0, MAX_DESCRIPTION_LENGTH)]
Vector = Annotated[
    list[Annotated[float, Field(ge=-1e18, le=1e18)]],
    at_most(MAX_VECTOR_LENGTH),
    Field(description="Your own embedding of its picture or text. An empty one removes it."),
]


def _not_a_field(name: str) -> str:
    if name in ("item_id", "title", "description", "vector", "hidden", "categories"):
        raise ValueError(f"{name} is a field of its own, and no attribute")
    if name != name.strip():
        raise ValueError("a name has no spaces around it")
    return name


AttributeName = Annotated[
    str,
    StringConstraints(max_length=MAX_NAME_LENGTH, pattern=rf"^[^\x00{OPERATOR_MARKS}]+$"),
    AfterValidator(_not_a_field),
]
AttributeValue = (
    StrictBool
    | Annotated[int, Field(strict=True, ge=-(2**53), le=2**53)]
    | Annotated[float, Field(strict=True, allow_inf_nan=False)]
    | Title
    | Names
)
Attributes = Annotated[
    dict[AttributeName, AttributeValue | None],
    Field(description="A date is ISO 8601 text. null removes one, and those not named stay."),
]


def example(**fields: Any) -> ConfigDict:
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [fields]})


@with_config(extra="forbid")
class NoOptions(TypedDict):
    pass


Moment = Annotated[
    datetime,
    AfterValidator(_as_utc),
    Field(description="ISO 8601, or Unix seconds or milliseconds. Default, and at most: now."),
]
EventType = Annotated[
    str,
    text(1, 64),
    AfterValidator(lru_cache(4096)(type_name)),
    Field(description=f"Such as view, cart, purchase or return. Default: {UNTYPED}."),
]
ListId = Annotated[
    str | None,
    BeforeValidator(_none_unless_list_id),
    Field(description="Of the list that led to it. A wrong one credits nothing."),
]


# Entries of large batches are plain dicts, which take a third of a model's time and memory.
@with_config(extra="forbid")
class Event(TypedDict):
    user_id: Id
    item_id: Id
    timestamp: NotRequired[Moment | None]
    type: NotRequired[EventType | None]
    order_id: NotRequired[Annotated[Id | None, Field(description="Shared within one order.")]]
    quantity: NotRequired[Annotated[float | None, Field(ge=0, le=10**9, description="Units.")]]
    value: NotRequired[
        Annotated[float | None, Field(allow_inf_nan=False, description="Its worth.")]
    ]
    list_id: NotRequired[ListId]


class Events(BaseModel):
    model_config = example(
        events=[{"user_id": "customer-1", "item_id": "rustic-teapot", "type": "purchase"}]
    )

    events: list[Event] = at_most(MAX_EVENTS)


class EventCounts(BaseModel):
    model_config = example(accepted=1, ignored=0)

    accepted: int
    ignored: int = Field(description="Dated before their user's erasure.")


def _within_the_limits_on_values(items: object) -> object:
    """Before validation, which would copy them all."""
    values = numbers = 0
    for item in items if isinstance(items, list) else ():
        for name, value in item.items() if isinstance(item, dict) else ():
            if name == "vector":
                numbers += _size(value)
            elif name != "item_id":
                values += sum(map(_size, value.values())) if type(value) is dict else _size(value)
    if values > MAX_ITEM_VALUES or numbers > MAX_VECTOR_NUMBERS:
        raise ValueError(
            f"a request takes at most {MAX_ITEM_VALUES} fields, attributes and entries of lists, "
            f"and {MAX_VECTOR_NUMBERS} numbers in vectors: send fewer items at a time"
        )
    return items


def _size(value: object) -> int:
    return max(len(value), 1) if isinstance(value, list) else 1


FewValues = BeforeValidator(_within_the_limits_on_values)


class NewItem(BaseModel):
    model_config = ConfigDict(extra="forbid")

    item_id: Id
    user_ids: Ids | None = Field(None, description="Its first users. They are stored as events.")
    similar_to: Names | None = None
    title: Title | None = None
    categories: Names | None = None
    description: Description | None = None
    attributes: Attributes | None = None
    vector: Vector | None = None
    reach: int | None = Field(
        None, ge=1, le=10**9, description="How many users' lists to enter. null: the default again."
    )


class RefreshRequest(BaseModel):
    model_config = example(
        items=[{"item_id": "matcha-whisk", "user_ids": ["customer-1", "customer-2"]}]
    )

    items: Annotated[list[NewItem], at_most(MAX_REFRESHED_ITEMS), FewValues] | None = None

    @model_validator(mode="after")
    def _within_the_limit_on_events(self) -> Self:
        if sum(len(each.user_ids or ()) for each in self.items or ()) > MAX_EVENTS:
            raise ValueError(f"a request takes at most {MAX_EVENTS} user_ids in all")
        return self


class RefreshedItem(BaseModel):
    item_id: str
    status: str = Field(
        description="placed, updated, already_warm, no_usable_evidence or not_listed."
    )
    reason: str
    generated_users: int = Field(description="How many users eq. 4 generated for it.")
    reach: int = Field(description="How many trained users' top 20 it scores into.")


class Refreshed(BaseModel):
    model_config = example(
        items=[
            {
                "item_id": "matcha-whisk",
                "status": "placed",
                "reason": "Evidence: ...",
                "generated_users": 10,
                "reach": 27,
            }
        ]
    )

    items: list[RefreshedItem]


@with_config(example(attributes={"price": 24.5, "stock": 12}))
class ItemPatch(TypedDict, total=False):
    hidden: bool | None
    title: Title | None
    categories: Names | None
    description: Description | None
    attributes: Attributes | None
    vector: Vector | None


@with_config(example(item_id="rustic-teapot", attributes={"stock": 12}))
class NamedItemPatch(ItemPatch):
    item_id: Id


class ItemPatches(BaseModel):
    model_config = example(items=[{"item_id": "rustic-teapot", "attributes": {"stock": 12}}])

    items: Annotated[list[NamedItemPatch], at_most(MAX_PATCHED_ITEMS), FewValues]


class Patched(BaseModel):
    model_config = example(updated=1)

    updated: int


class Item(BaseModel):
    model_config = example(
        item_id="rustic-teapot",
        title="Rustic Teapot",
        categories=["Tea"],
        hidden=False,
        recommendable=True,
    )

    item_id: str
    title: str
    categories: list[str]
    description: str = ""
    attributes: dict[str, Value] = {}
    hidden: bool
    recommendable: bool = Field(description="It has a vector, is listed and is not hidden.")


@with_config(extra="forbid")
class ItemSearch(TypedDict, total=False):
    q: Annotated[Title, Field(description="Words. With none, all items match.")]
    k: Annotated[int, Field(ge=1, le=MAX_PAGE_LENGTH, description=f"Default: {PAGE_LENGTH}.")]
    offset: Annotated[int, Field(ge=0, le=10**9)]


class FoundItems(BaseModel):
    total: int = Field(description="On all pages.")
    items: list[Item]


class Removed(BaseModel):
    item_id: str


class Erased(BaseModel):
    model_config = example(user_id="customer-1", events_removed=3)

    user_id: str
    events_removed: int


class Health(BaseModel):
    model_config = example(status="ok", model=EXAMPLE_VERSION)

    status: str
    model: str


class Problem(BaseModel):
    detail: str


class InvalidValue(BaseModel):
    loc: list[str | int]
    msg: str
    type: str


class Invalid(BaseModel):
    detail: list[InvalidValue]
