"""Puts a worker together."""

import asyncio
import gc
import json
import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from ucc_service.api import probes, reads, writes
from ucc_service.api.context import Context
from ucc_service.api.gateway import Gateway
from ucc_service.api.keys import Keys
from ucc_service.api.metrics import Metrics
from ucc_service.api.schemas import MAX_BODY_BYTES
from ucc_service.dashboard import pages
from ucc_service.environment import Environment
from ucc_service.home import Home
from ucc_service.runtime.live import Live
from ucc_service.runtime.placer import place_waiting
from ucc_service.store.store import Store, StoreUnavailableError

logger = logging.getLogger(__name__)

UPKEEP_SECONDS = 0.25


def create_app(home: Home | None = None) -> Gateway:
    """uvicorn calls this in each worker, with the home in the environment."""
    environment = Environment()
    home = home or Home(environment.home or Path())

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with home.lock("serving", shared=True), Store(home) as store:
            live = Live(home, store)
            app.state.context = Context(
                live, Keys(home.admin_key(), environment.read_key), Metrics()
            )
            _favour_reads()
            upkeep = asyncio.create_task(_keep_up(live))
            logger.info("Model %s is live.", live.state.model.version)
            yield
            upkeep.cancel()

    app = FastAPI(
        title="UCC",
        summary="Top-20 lists, with new items shown at once.",
        version=version("ucc-recommender"),
        lifespan=lifespan,
        max_body_size=MAX_BODY_BYTES,
        redoc_url=None,
        redirect_slashes=False,
    )
    for part in (writes, reads, probes, pages):
        app.include_router(part.router)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(StoreUnavailableError)(_unavailable)
    return Gateway(app)


def _favour_reads() -> None:
    sys.setswitchinterval(0.0001)  # or a writing thread holds each read up for 5 ms
    if sys.platform == "linux":  # where niceness belongs to a thread
        asyncio.get_running_loop().set_default_executor(
            ThreadPoolExecutor(initializer=os.nice, initargs=(10,))
        )
    gc.freeze()  # the libraries' objects would make each full collection a long pause
    gc.set_threshold(5000)


async def _keep_up(live: Live) -> None:
    """Sees other hosts' writes, and refreshes the items that have new events."""
    parent = multiprocessing.parent_process()
    while True:
        await asyncio.sleep(UPKEEP_SECONDS)
        if parent and not parent.is_alive():
            signal.raise_signal(signal.SIGTERM)  # an orphan would hold the port for ever
        try:
            await live.catch_up()
            await place_waiting(live, seconds=UPKEEP_SECONDS)
        except StoreUnavailableError as error:
            logger.warning("Items are waiting for a refresh. %s", error)
        except Exception:
            logger.exception("Upkeep failed.")


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    # The input is left out: it may be huge, or NaN, which JSON cannot hold.
    problems = [
        {name: each[name] for name in ("loc", "msg", "type")} for each in error.errors()[:20]
    ]
    if isinstance(error.body, bytes):
        problems[0]["msg"] = "Send JSON, with the header Content-Type: application/json"
    return Response(json.dumps({"detail": problems}), 422, media_type="application/json")


async def _unavailable(_: Request, error: StoreUnavailableError) -> Response:
    logger.error("%s", error)
    detail = "The store is locked, full or unreachable. It is safe to send this again."
    return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})
