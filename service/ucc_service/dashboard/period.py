"""The span of time that a page reports on."""

import time
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query

from ucc_service.dashboard.formats import when
from ucc_service.results.counts import DAY

DEFAULT_DAYS = 14


@dataclass(frozen=True)
class Period:
    days: range
    """In days since 1970. The last is today."""

    @classmethod
    def latest(cls, days: int = DEFAULT_DAYS) -> "Period":
        today = int(time.time() // DAY)
        return cls(range(today - days + 1, today + 1))

    @property
    def labels(self) -> list[str]:
        return [when(day * DAY, "%d %b").lstrip("0") for day in self.days]


async def _chosen(days: Annotated[int, Query(ge=1, le=366)] = DEFAULT_DAYS) -> Period:
    return Period.latest(days)


ChosenPeriod = Annotated[Period, Depends(_chosen)]
