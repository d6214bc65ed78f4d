"""Requests and replies about users. The client loads this, so it needs only pydantic."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator, with_config
from typing_extensions import TypedDict

from ucc_service.api.schemas import EXAMPLE_IDS, MAX_K, Id, example

AUDIENCE_SIZE = 100


@with_config(extra="forbid")
class AudienceOptions(TypedDict, total=False):
    k: Annotated[int, Field(ge=1, le=MAX_K, description=f"Default: {AUDIENCE_SIZE}.")]
    offset: Annotated[int, Field(ge=0, le=10**9, description="How many users to skip.")]
    include_seen: Annotated[bool, Field(description="Let users who have seen it back in.")]


class ScoredUser(BaseModel):
    user_id: str
    score: float


class Audience(BaseModel):
    item_id: str
    model: str
    users: list[ScoredUser]


class UserEvent(BaseModel):
    item_id: str
    type: str
    timestamp: datetime | None = Field(description="null if its file had no time.")
    order_id: str | None
    quantity: float | None
    value: float | None
    list_id: str | None


class UserData(BaseModel):
    user_id: str
    events: list[UserEvent] = Field(description="From files and requests, oldest first.")
    credits: list[dict[str, Any]] = Field(description="Their clicks and purchases in `/results`.")
    experiments: dict[str, str] = Field(description="Their variant in each.")


class Merge(BaseModel):
    model_config = example(**{"from": "visitor-8f3a", "into": EXAMPLE_IDS["user_id"]})

    visitor: Id = Field(alias="from")
    into: Id

    @model_validator(mode="after")
    def _of_two_users(self) -> Self:
        if self.visitor == self.into:
            raise ValueError("from and into are the same id")
        return self


class Merged(BaseModel):
    user_id: str
    events_moved: int
