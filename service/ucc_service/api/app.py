"""Puts a worker together."""

import asyncio
import gc
import os
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from ucc_service.api import (  # noqa: F401 (they fill the route table)
    items,
    lists,
    probes,
    results,
    scenarios,
    users,
    writes,
)
from ucc_service.api.gateway import Gateway
from ucc_service.api.openapi import openapi
from ucc_service.api.worker import Worker
from ucc_service.dashboard.app import add_dashboard
from ucc_service.environment import Environment
from ucc_service.home import Home

NEVER = 2**30


def create_app(home: Home | None = None) -> Gateway:
    """uvicorn calls this in each worker, with the home in the environment."""
    worker = Worker(home or Home(Environment().home or Path()))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with worker.home.lock("serving", shared=True):
            worker.load()
            _favour_reads()
            upkeep = asyncio.create_task(worker.keep_up())
            flushing = asyncio.create_task(worker.keep_flushing())
            yield
            upkeep.cancel()
            flushing.cancel()
            await worker.flush_counts()
            worker.unload()

    app = FastAPIOffline(title="UCC", lifespan=lifespan, redoc_url=None, redirect_slashes=False)
    app.openapi = openapi  # type: ignore[method-assign]
    add_dashboard(app, worker)
    return Gateway(app, worker)


def _favour_reads() -> None:
    sys.setswitchinterval(0.0001)  # or a writing thread holds each read up for 5 ms
    if sys.platform == "linux":  # where niceness belongs to a thread
        asyncio.get_running_loop().set_default_executor(
            ThreadPoolExecutor(initializer=os.nice, initargs=(10,))
        )
    gc.collect()  # what loading left behind would otherwise keep the first model for ever
    gc.freeze()  # the libraries' objects would make each full collection a long pause
    gc.set_threshold(500, 1, NEVER)  # and so would a large request's. See `Worker.keep_up`
