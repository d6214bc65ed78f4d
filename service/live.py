"""Keeps a worker's state in step with the log. Only the event loop touches the state."""

import asyncio
import logging
import time
from collections.abc import Sequence

from model.errors import UserError
from service.home import Home
from service.log import Log, LogUnavailableError
from service.records import Record
from service.state import State, live_bundles, load_state, read_bundles

logger = logging.getLogger(__name__)

SWAP_PATIENCE = 1.0
"""Requests wait this long for a new model to load. After that the old one answers meanwhile."""
SWAP_RETRY = 10.0


class Live:
    def __init__(self, home: Home, log: Log) -> None:
        self.home, self.log = home, log
        self._stamp = log.stamp()
        self.state = _warmed(load_state(log, *live_bundles(home, log)))
        self._reading = asyncio.Lock()
        self._swap: asyncio.Task[None] | None = None
        self._swap_began = 0.0
        self._failed: tuple[str, str] | None = None

    async def current(self) -> State:
        """With every write that was acknowledged on this host before the call."""
        if self.log.stamp() != self._stamp:
            await self.catch_up(force=False)
        if self._swap:
            await asyncio.wait(
                [self._swap], timeout=max(0, self._swap_began + SWAP_PATIENCE - time.monotonic())
            )
        return self.state

    async def write(self, changes: Sequence[Record]) -> int:
        return await asyncio.to_thread(self.log.append, changes)

    async def catch_up(self, force: bool = True) -> None:
        """With `force`, ask the log even if no write on this host has shown."""
        async with self._reading:
            stamp = self.log.stamp()
            if force or stamp != self._stamp:
                try:
                    await self._follow(self.state)
                except LogUnavailableError as error:
                    logger.warning("Serving without the latest changes. %s", error)
                self._stamp = stamp
            wanted = self.state.release.model, self.state.release.data
            due = wanted != self._failed or time.monotonic() > self._swap_began + SWAP_RETRY
            if wanted != self.state.bundles and due and not self._swap:
                self._swap_began = time.monotonic()
                self._swap = asyncio.create_task(self._swap_bundles())

    async def _follow(self, state: State) -> None:
        def read() -> list[Record]:
            with self.log.reading() as reader:
                return reader.after(state.position)

        state.apply(await asyncio.to_thread(read))

    async def _swap_bundles(self) -> None:
        release = self.state.release
        try:
            state = await asyncio.to_thread(
                lambda: _warmed(load_state(self.log, *read_bundles(self.home, release)))
            )
            async with self._reading:
                await self._follow(state)
                self.state = state
            logger.info("Model %s is live.", release.model)
        except UserError as error:
            self._failed = release.model, release.data
            logger.error("Still serving %s. %s", self.state.model.version, error)
        finally:
            self._swap = None


def _warmed(state: State) -> State:
    """Build now what the first requests would otherwise wait for."""
    model = state.model
    _ = (
        model.scorer.index.searcher,
        model.directions.searcher,
        model.floors,
        model.cold,
        model.by_popularity,
    )
    _ = model.data.users, model.data.history.offsets, state.data.users, state.data.items
    return state
