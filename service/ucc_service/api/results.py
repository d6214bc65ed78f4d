"""The route that says what the lists have earned."""

import asyncio
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import orjson

from ucc_service.api.keys import Access
from ucc_service.api.result_schemas import DEFAULT_DAYS, Results, ResultsOptions
from ucc_service.api.routes import Response, route
from ucc_service.api.worker import Worker
from ucc_service.results.counts import DAY
from ucc_service.results.experiments import Experiment
from ucc_service.results.totals import Totals, totals_by
from ucc_service.results.verdicts import verdicts
from ucc_service.store.store import Store, StoreUnavailableError


@route("GET /results", Access.ADMIN, reply=Results)
async def results(worker: Worker, query: ResultsOptions) -> Response:
    """Lists, clicks, purchases and value, and the verdict of each experiment."""
    store = worker.live.store
    with suppress(StoreUnavailableError):  # what is stored can still be read
        await worker.tracker.flush(store)
    experiments = {
        name: each
        for name, each in (await worker.live.current()).experiments.items()
        if query.get("scenario", name) == name
    }
    return Response(orjson.dumps(await asyncio.to_thread(_read, store, query, experiments)))


def _read(
    store: Store, query: ResultsOptions, experiments: dict[str, Experiment]
) -> dict[str, Any]:
    first_day = int(time.time() // DAY) - query.get("days", DEFAULT_DAYS) + 1
    by = list(dict.fromkeys(query.get("by", ["scenario", "variant"])))
    only = {"scenario": query["scenario"]} if "scenario" in query else {}
    with store.reading() as reader:
        rows = totals_by(reader, by, first_day, **only)
        judged = verdicts(reader, experiments)
    return {
        "totals": asdict(sum(rows.values(), Totals())),
        "results": [_row(by, key, totals) for key, totals in rows.items()],
        "experiments": [each.model_dump() for each in judged],
    }


def _row(by: list[Any], key: tuple[Any, ...], totals: Totals) -> dict[str, Any]:
    row: dict[str, Any] = {
        name: value or None for name, value in zip(by, key, strict=True)
    } | asdict(totals)
    if "day" in row:
        row["day"] = datetime.fromtimestamp(row["day"] * DAY, UTC).date()
    if "place" in row or "source" in row:
        del row["lists"]  # a list has many places and sources
    return row
