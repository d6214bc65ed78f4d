"""What the lists have earned: by day, scenario, source and place."""

import asyncio
from typing import Any

from fastapi import APIRouter, Response

from ucc_service.dashboard.charts import Chart
from ucc_service.dashboard.page import AdminPage
from ucc_service.dashboard.period import ChosenPeriod, Period
from ucc_service.results.simulation import simulated_until
from ucc_service.results.totals import Totals, totals_by
from ucc_service.store.reader import Reader
from ucc_service.store.store import Store

CHARTED_PLACES = 20
NO_CLICKS = "No clicks yet. Send each list's list_id with the events that it leads to."

router = APIRouter()


@router.get("/dashboard/results")
async def results(page: AdminPage, period: ChosenPeriod, scenario: str = "") -> Response:
    await page.worker.flush_counts()
    only = {"scenario": scenario.replace("\0", "")} if scenario else {}
    found = await asyncio.to_thread(_read, page.worker.live.store, period, only)
    return page.render("results.html", period=period, scenario=scenario, **found)


def daily_results(reader: Reader, period: Period, **only: str) -> dict[str, Any]:
    """The period's `totals`, its `daily` charts, and until when traffic was `simulated`."""
    by_day = totals_by(reader, ["day"], period.days.start, **only)
    days = [by_day.get((day,), Totals()) for day in period.days]
    rates = [100 * day.clicks / day.lists if day.lists else None for day in days]
    labels = period.labels
    charts = [
        Chart("Clicks per 100 lists", labels, {"Clicks": rates}, NO_CLICKS, "lines", decimals=1),
        Chart(
            "Value of credited purchases",
            labels,
            {"Value": [day.value for day in days]},
            "No purchase with a value has followed a click.",
            decimals=2,
        ),
    ]
    return {
        "totals": sum(days, Totals()),
        "daily": charts if days[1:] else [],
        "simulated": simulated_until(reader),
    }


def _read(store: Store, period: Period, only: dict[str, str]) -> dict[str, Any]:
    with store.reading() as reader:
        found = daily_results(reader, period, **only)
        by_variant, by_source, by_place = (
            totals_by(reader, by, period.days.start, **only)
            for by in (["scenario", "variant"], ["source"], ["place"])
        )
    places = range(1, CHARTED_PLACES + 1)
    totals = [by_place.get((place,), Totals()) for place in places]
    rates = [100 * each.clicks / each.shown if each.shown else 0 for each in totals]
    labels = list(map(str, places))
    chart = Chart("Click rate by place", labels, {"Clicked": rates}, NO_CLICKS, "bars", "%", 2)
    return found | {"by_variant": by_variant, "by_source": by_source, "by_place": chart}
