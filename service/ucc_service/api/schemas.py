"""Requests and replies, with the limits on them."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)

from ucc_model.data.effects import UNTYPED, type_name
from ucc_model.data.ids import MAX_ID_LENGTH
from ucc_model.ranking.candidates import LIST_LENGTH

MAX_BODY_BYTES = 16 * 2**20
MAX_K = 10_000
MAX_IDS = 10_000
"""In `exclude`, in a basket, and in one item's `user_ids`."""
MAX_EVENTS = 50_000
MAX_REFRESHED_ITEMS = 10_000
MAX_PATCHED_ITEMS = 100_000
MAX_NAMES = 100
"""Categories, and `similar_to` items."""
MAX_TITLE_LENGTH = 2_000


def _text(shortest: int, longest: int) -> StringConstraints:
    # PostgreSQL cannot store NUL.
    return StringConstraints(min_length=shortest, max_length=longest, pattern=r"^[^\x00]*$")


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _as_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Id = Annotated[str, _text(1, MAX_ID_LENGTH), BeforeValidator(_whole_number_as_text)]
Ids = Annotated[list[Id], Field(max_length=MAX_IDS)]
Names = Annotated[list[Id], Field(max_length=MAX_NAMES)]
Title = Annotated[str, _text(0, MAX_TITLE_LENGTH)]


def _example(**example: Any) -> ConfigDict:
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [example]})


class ListQuery(BaseModel):
    k: int = Field(LIST_LENGTH, ge=1, le=MAX_K, description="How many items.")
    exclude: Ids = Field(default_factory=list, description="Item ids to leave out.")
    category: Names = Field(default_factory=list, description="Only items in any of these.")
    include_seen: bool = False


class Basket(ListQuery):
    model_config = _example(item_ids=["green-tea", "teapot"], k=5)

    user_id: Id | None = None
    item_ids: Ids = Field(default_factory=list, description="Oldest first. Nothing is stored.")


class ListedItem(BaseModel):
    item_id: str
    score: float
    source: str = Field(description="personal, popular, similar or new.")


_ITEMS = [{"item_id": "tea-cosy", "score": 0.81, "source": "personal"}]
_VERSION = "20270102-093000-1a2b"


class Recommendations(BaseModel):
    model_config = _example(user_id="ana", model=_VERSION, items=_ITEMS)

    user_id: str | None
    model: str
    items: list[ListedItem]


class SimilarItems(BaseModel):
    model_config = _example(
        item_id="teapot", model=_VERSION, items=[_ITEMS[0] | {"source": "similar"}]
    )

    item_id: str
    model: str
    items: list[ListedItem]


class Event(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user_id: Id
    item_id: Id
    timestamp: Annotated[datetime, AfterValidator(_as_utc)] | None = Field(
        None, description="ISO 8601, or Unix seconds or milliseconds. Default, and at most: now."
    )
    type: Annotated[str, _text(1, 64), AfterValidator(lru_cache(4096)(type_name))] | None = Field(
        None, description=f"Such as view, cart, purchase or dislike. Default: {UNTYPED}."
    )
    order_id: Id | None = Field(None, description="Shared by the events of one order.")
    quantity: float | None = Field(None, ge=0, le=10**9, description="How many units.")
    value: float | None = Field(None, allow_inf_nan=False, description="What it was worth.")
    list_id: Id | None = Field(None, description="Of the list that led to it.")


class Events(BaseModel):
    model_config = _example(events=[{"user_id": "ana", "item_id": "teapot", "type": "purchase"}])

    events: list[Event] = Field(max_length=MAX_EVENTS)


class EventCounts(BaseModel):
    model_config = _example(accepted=1, ignored=0)

    accepted: int
    ignored: int = Field(description="Dated before their user's erasure.")


class NewItem(BaseModel):
    model_config = ConfigDict(extra="forbid")

    item_id: Id
    user_ids: Ids | None = Field(None, description="Its first users. They are stored as events.")
    similar_to: Names | None = None
    title: Title | None = None
    categories: Names | None = None
    reach: int | None = Field(
        None, ge=1, le=10**9, description="How many users' lists to enter. null: the default again."
    )


class RefreshRequest(BaseModel):
    model_config = _example(items=[{"item_id": "matcha-whisk", "user_ids": ["ana", "bo", "cy"]}])

    items: list[NewItem] | None = Field(None, max_length=MAX_REFRESHED_ITEMS)


class RefreshedItem(BaseModel):
    item_id: str
    status: str = Field(
        description="placed, updated, already_warm, no_usable_evidence or not_listed."
    )
    reason: str
    generated_users: int = Field(description="How many users eq. 4 generated for it.")
    reach: int = Field(description="How many trained users' top 20 it scores into.")


class Refreshed(BaseModel):
    model_config = _example(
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


class ItemPatch(BaseModel):
    model_config = _example(hidden=True)

    hidden: bool | None = None
    title: Title | None = None
    categories: Names | None = None


class NamedItemPatch(ItemPatch):
    model_config = _example(item_id="teapot", hidden=True)

    item_id: Id


class ItemPatches(BaseModel):
    model_config = _example(items=[{"item_id": "teapot", "hidden": True}])

    items: list[NamedItemPatch] = Field(max_length=MAX_PATCHED_ITEMS)


class Patched(BaseModel):
    model_config = _example(updated=1)

    updated: int


class Item(BaseModel):
    model_config = _example(
        item_id="teapot", title="Teapot", categories=["Tea"], hidden=False, recommendable=True
    )

    item_id: str
    title: str
    categories: list[str]
    hidden: bool
    recommendable: bool = Field(description="It has a vector, is listed and is not hidden.")


class Erased(BaseModel):
    model_config = _example(user_id="ana", events_removed=3)

    user_id: str
    events_removed: int


class Health(BaseModel):
    model_config = _example(status="ok", model=_VERSION)

    status: str
    model: str


class Problem(BaseModel):
    detail: str
