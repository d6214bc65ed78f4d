"""One serving process: what every route needs, and the upkeep that runs beside them."""

import asyncio
import gc
import logging
import multiprocessing
import signal
import time

from ucc_model.errors import UserError
from ucc_service.api.keys import Keys
from ucc_service.api.metrics import Metrics
from ucc_service.environment import Environment
from ucc_service.home import Home
from ucc_service.results.tracker import FLUSH_SECONDS, Tracker
from ucc_service.runtime.health import NotReadyError
from ucc_service.runtime.live import Live
from ucc_service.runtime.placer import place_waiting
from ucc_service.store.databases import WORKER_PATIENCE
from ucc_service.store.store import Store

logger = logging.getLogger(__name__)

UPKEEP_SECONDS = 0.25
LOAD_RETRY_SECONDS = 1.0
COLLECT_SECONDS = 600
"""Between full garbage collections. Left to itself, Python runs several in one large write."""


class Worker:
    """With nothing to serve it stays up, says why, and keeps trying.

    If it stopped instead, uvicorn would stop the workers that still have their model too.
    """

    def __init__(self, home: Home) -> None:
        self.home = home
        self.keys = Keys(home.admin_key(), Environment().read_key)
        self.metrics = Metrics()
        self.tracker = Tracker()
        self._live: Live | None = None
        self._not_loaded = "The model is loading."
        self._next_load = 0.0

    @property
    def live(self) -> Live:
        if self._live is None:
            raise NotReadyError(self._not_loaded)
        return self._live

    def load(self) -> None:
        store = None
        try:
            store = Store(self.home, patience=WORKER_PATIENCE)
            self.tracker.open(store)
            self._live = Live(self.home, store)
            logger.info("Model %s is live.", self._live.state.model.version)
        except (UserError, OSError) as error:
            if str(error) != self._not_loaded:
                logger.error("Not ready. %s", error)
            self._not_loaded, self._next_load = str(error), time.monotonic() + LOAD_RETRY_SECONDS
            if store:
                store.close()

    def unload(self) -> None:
        if live := self._live:
            self._live = None
            live.store.close()

    async def keep_up(self) -> None:
        parent, collected = multiprocessing.parent_process(), time.monotonic()
        while True:
            await asyncio.sleep(UPKEEP_SECONDS)
            self.metrics.share()
            if parent and not parent.is_alive():
                signal.raise_signal(signal.SIGTERM)  # an orphan would hold the port for ever
            if time.monotonic() > collected + COLLECT_SECONDS:
                collected = time.monotonic()
                gc.collect()
            try:
                await self._upkeep()
            except UserError as error:
                logger.warning("Upkeep is waiting. %s", error)
            except Exception:
                logger.exception("Upkeep failed.")

    async def keep_flushing(self) -> None:
        """Apart from the upkeep, which a locked store must not hold up."""
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            await self.flush_counts()

    async def flush_counts(self) -> None:
        try:
            if self._live:
                await self.tracker.flush(self._live.store)
        except UserError as error:
            logger.warning("Counts of lists are waiting. %s", error)
        except Exception:
            logger.exception("Counts of lists could not be stored.")

    async def _upkeep(self) -> None:
        """Sees other hosts' writes, and refreshes the items that have new events."""
        if self._live and (change := self._live.files.overwritten()):
            logger.error("%s", change)
            self._not_loaded = change
            self.unload()
        if self._live is None:
            if time.monotonic() > self._next_load:
                await asyncio.to_thread(self.load)
            return
        live = self._live
        await live.catch_up()
        if live.store.holds_erased_rows():
            await asyncio.to_thread(live.store.scrub)
        await place_waiting(live, seconds=UPKEEP_SECONDS)
