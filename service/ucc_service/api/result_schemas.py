"""The request and the reply of `GET /results`. The client loads this, so it needs only pydantic."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ucc_service.api.schemas import Id

DEFAULT_DAYS = 30

Dimension = Literal["day", "scenario", "variant", "place", "source"]


@with_config(extra="forbid")
class ResultsOptions(TypedDict, total=False):
    by: Annotated[
        list[Dimension], Field(max_length=5, description="Default: scenario and variant.")
    ]
    days: Annotated[
        int, Field(ge=1, le=3660, description=f"Up to today, in UTC. Default: {DEFAULT_DAYS}.")
    ]
    scenario: Annotated[Id, Field(description="Only this one.")]


class ResultRow(BaseModel):
    """It has the dimensions that `by` names."""

    day: date | None = None
    scenario: str | None = None
    variant: str | None = None
    place: int | None = Field(None, description="From 1. 101 stands for all later places.")
    source: str | None = None
    lists: int | None = Field(None, description="Left out by place or source.")
    shown: int = Field(description="Entries of those lists.")
    clicks: int
    purchases: int
    value: float


class VariantResult(BaseModel):
    """Since the experiment began. The control has no verdict."""

    name: str
    share: float
    users: int
    clicks: int
    purchases: int
    value: float
    verdict: Literal["too early", "better", "worse", "no difference"] | None = None
    lift: Annotated[float | None, Field(description="0.2 is 20% more for each user.")] = None
    low: float | None = None
    high: float | None = None


class ExperimentResult(BaseModel):
    scenario: str
    id: str = Field(description="It changes with the variants.")
    goal: str
    variants: list[VariantResult]


_TOTALS: dict[str, Any] = {
    "lists": 1200,
    "shown": 24_000,
    "clicks": 96,
    "purchases": 7,
    "value": 182.5,
}
_ROW = {"scenario": "home", "variant": None, **_TOTALS}


class Results(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"totals": _TOTALS, "results": [_ROW], "experiments": []}]}
    )

    totals: ResultRow
    results: list[ResultRow]
    experiments: list[ExperimentResult]
