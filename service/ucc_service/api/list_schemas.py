"""Lists' options and replies. The client loads this, so it needs only pydantic."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ucc_model.limits import LIST_LENGTH
from ucc_model.ranking.query import ListKind
from ucc_service.api.schemas import (
    EXAMPLE_IDS,
    EXAMPLE_VERSION,
    MAX_K,
    Id,
    Ids,
    Names,
    at_most,
    example,
    text,
)

MAX_RULES = 20
"""Of each kind. A condition that is not cached reads every item once."""
MAX_RULE_LENGTH = 2_000
# Caps, fields and reasons take work for each entry, and no one list is to hold up the others.
MAX_CAPS, MAX_LISTED_FIELDS = 3, 20
MAX_CAPPED = 500
"""`k` plus `offset`, with `max_per`."""
MAX_DETAILED = 1_000
"""`k`, with `fields` or `explain`."""
MAX_VARIANTS, MAX_VARIANT_NAME_LENGTH = 10, 32

Rule = Annotated[str, text(1, MAX_RULE_LENGTH)]
Rules = Annotated[list[Rule], at_most(MAX_RULES)]
Caps = Annotated[list[Rule], at_most(MAX_CAPS)]
FieldNames = Annotated[list[Id], at_most(MAX_LISTED_FIELDS)]
Kind = Annotated[ListKind, Field(description="Another list than the route's own.")]


def _about(description: str, *sample: str) -> Any:
    return Field(description=description + f" Such as: {', '.join(sample)}" * bool(sample))


@with_config(extra="forbid")
class _StorableOptions(TypedDict, total=False):
    k: Annotated[int, Field(ge=1, le=MAX_K, description=f"How many items. Default: {LIST_LENGTH}.")]
    exclude: Annotated[Ids, _about("Item ids to leave out.")]
    category: Annotated[Names, _about("Only items in any of these.", "Tea")]
    include_seen: Annotated[bool, _about("Let seen items back in.")]
    where: Annotated[Rules, _about("All must hold.", "price<20", "brand=Acme|Bolt", "stock!=0")]
    max_per: Annotated[Caps, _about("At most so many with one value.", "brand:2")]
    boost: Annotated[Rules, _about("Divides those items' places by a factor.", "brand=Acme:2")]
    bury: Annotated[Rules, _about("Those items come last.", "stock<3")]
    pin: Annotated[Rules, _about("An item and its place.", f"{EXAMPLE_IDS['item_id']}:1")]
    fields: Annotated[FieldNames, _about("To add to each entry.", "title", "price")]
    explain: Annotated[bool, _about("Give each entry its reason.")]
    offset: Annotated[int, Field(ge=0, le=MAX_K, description="How many places to skip.")]


class ListOptions(_StorableOptions, total=False):
    """What every list takes: in the query, in the body, and as the client's keyword arguments."""

    scenario: Annotated[Id, _about("The name of stored options, to which these add.")]


class ViewerOptions(ListOptions, total=False):
    user_id: Annotated[Id, _about("Who is looking. What they have seen is left out.")]


class BasketOptions(ListOptions, total=False):
    among: Annotated[
        Ids | None, _about("Only these item ids. `k` is then their number by default.")
    ]
    kind: Kind


@with_config(example(item_ids=[EXAMPLE_IDS["item_id"], "nordic-tea-cup"], k=5))
class Basket(BasketOptions, total=False):
    user_id: Id | None
    item_ids: Annotated[Ids, _about("Oldest first. Nothing is stored.")]


class Variant(_StorableOptions):
    """Its options add to its scenario's."""

    name: Annotated[str, text(1, MAX_VARIANT_NAME_LENGTH)]
    share: NotRequired[
        Annotated[float, Field(ge=1e-6, le=1e6, description="Relative. Default: 1.")]
    ]
    kind: NotRequired[Kind]


def _named_apart(variants: list[Variant]) -> list[Variant]:
    if len({each["name"] for each in variants}) < len(variants):
        raise ValueError("each variant needs a name of its own")
    return variants


@with_config(example(where=["stock>0"], max_per=["brand:2"], fields=["title", "price"], k=8))
class Scenario(_StorableOptions, total=False):
    kind: Kind
    variants: Annotated[
        list[Variant],
        Field(min_length=2, max_length=MAX_VARIANTS, description="The first is the control."),
        AfterValidator(_named_apart),
    ]
    goal: Annotated[Literal["clicks", "purchases", "value"], _about("What variants are judged by.")]


class Scenarios(BaseModel):
    scenarios: dict[str, Scenario]


class ListedItem(BaseModel):
    """It also has the `fields` that were asked for."""

    model_config = ConfigDict(extra="allow")

    item_id: str
    score: float
    source: str = Field(description="What put it there, such as personal, trending or new.")
    reason: str | None = Field(None, description="With `explain`.")
    because_of: str | None = Field(None, description="The id of the item that the reason names.")


_ITEMS = [{"item_id": "nordic-tea-cup", "score": 0.81, "source": "personal"}]
_REPLY = {"model": EXAMPLE_VERSION, "list_id": "kq3Xw9", "items": _ITEMS}


class Recommendations(BaseModel):
    model_config = example(user_id=EXAMPLE_IDS["user_id"], **_REPLY)

    user_id: str | None
    model: str
    list_id: str
    variant: str | None = Field(None, description="In an experiment, the user's variant.")
    items: list[ListedItem]


class SimilarItems(BaseModel):
    model_config = example(item_id=EXAMPLE_IDS["item_id"], **_REPLY)

    item_id: str
    model: str
    list_id: str
    variant: str | None = None
    items: list[ListedItem]
