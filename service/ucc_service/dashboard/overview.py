"""The first page: whether the service is healthy, the model good, and the lists clicked."""

import asyncio
import time
from typing import Any

from fastapi import APIRouter, Response

from ucc_service.api.worker import Worker
from ucc_service.dashboard.health import Finding, failed_requests, model_findings
from ucc_service.dashboard.models import read_report
from ucc_service.dashboard.page import AdminPage
from ucc_service.dashboard.period import ChosenPeriod, Period
from ucc_service.dashboard.results import daily_results
from ucc_service.dashboard.traffic import traffic_charts
from ucc_service.releases.promotion import model_statuses
from ucc_service.results.totals import activity_since
from ucc_service.runtime.live import Live
from ucc_service.store.store import StoreUnavailableError

router = APIRouter()


@router.get("/")
async def overview(page: AdminPage, period: ChosenPeriod) -> Response:
    live = page.worker.live
    state = await live.current()
    findings = await _try_a_write(page.worker)
    if problem := live.problem():
        findings = [Finding("bad", "Stored data is damaged or gone", problem)]
    stored: dict[str, Any] = {}
    try:
        stored = await asyncio.to_thread(_read, live, period)
        findings += [*failed_requests(stored["activity"]), *model_findings(state, stored["models"])]
    except StoreUnavailableError as error:
        findings = findings or [Finding("bad", "The store cannot be read", str(error))]
    return page.render(
        "overview.html",
        findings=findings,
        model=state.model.data.manifest,
        report=read_report(live.home, state.model.version),
        period=period,
        **stored,
    )


async def _try_a_write(worker: Worker) -> list[Finding]:
    """It also brings this worker's own counts up to date."""
    worker.tracker.counts.add_check(time.time())
    try:
        await worker.tracker.flush(worker.live.store)
    except StoreUnavailableError as error:
        return [Finding("bad", "Writes are failing", f"{error}. Lists are still served.")]
    return []


def _read(live: Live, period: Period) -> dict[str, Any]:
    with live.store.reading() as reader:
        activity = activity_since(reader, 24 * period.days.start - 1)
        results = daily_results(reader, period)
    return {
        "activity": activity,
        "traffic": traffic_charts(activity, period),
        "models": model_statuses(live.home, live.store),
        **results,
    }
