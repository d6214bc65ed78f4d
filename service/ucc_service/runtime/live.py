"""Keeps a worker's state in step with the log. Only the event loop touches the state."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import TypeVar, get_args

from ucc_model.arrays import NO_ROWS
from ucc_model.bundle.model import Data, Model
from ucc_model.errors import UserError
from ucc_model.ranking.query import ListKind, Query
from ucc_service.home import Home
from ucc_service.runtime.group_commit import GroupCommit
from ucc_service.runtime.health import REPAIR, BundleFiles, NotReadyError, has_every_import
from ucc_service.runtime.state import (
    State,
    load_state,
    read_bundles,
    require_release,
    whole_release,
)
from ucc_service.store.reader import Reader
from ucc_service.store.records import Change, EventBatch, Record, Release
from ucc_service.store.store import Store, StoreLostError, StoreUnavailableError
from ucc_service.store.writer import Writer

logger = logging.getLogger(__name__)

SWAP_PATIENCE = 1.0
"""Requests wait this long for a new model to load. After that the old one answers meanwhile."""
SWAP_RETRY = 5.0
TURN_SECONDS = 0.00015
EVENTS_PER_TURN = 500
"""The largest batch that the event loop applies at once, which takes it about a millisecond."""

T = TypeVar("T")


async def in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    """For long loops on the event loop: lets waiting reads through every so often."""
    until = time.perf_counter() + TURN_SECONDS
    for item in items:
        yield item
        if time.perf_counter() > until:
            await asyncio.sleep(0)
            until = time.perf_counter() + TURN_SECONDS


class Live:
    def __init__(self, home: Home, store: Store) -> None:
        self.home, self.store = home, store
        self._caught_up = -1  # so that the first request sees whether a bundle is standing in
        served, model, data = whole_release(home, require_release(home, store))
        self.state, self.files = self._load(served, model, data)
        self._served = served.bundles
        self.writes_under_way = 0
        self.group_commit = GroupCommit(self.transact)
        self._reading = asyncio.Lock()
        self._swap: asyncio.Task[None] | None = None
        self._swap_began = 0.0
        self._failed: tuple[str, ...] | None = None
        """The bundles that could not be loaded."""
        self._bundle_problem: str | None = None
        self._store_problem: str | None = None

    def problem(self) -> str | None:
        """Why acknowledged data is missing here, or would be after a restart."""
        return self._store_problem or self._bundle_problem

    async def current(self) -> State:
        """With every write that was acknowledged on this host before the call."""
        self._require_intact_files()
        if (announced := self.store.announced()) > self._caught_up:
            await self.catch_up(announced)
        if self._swap and self.state.has_old_effects:
            await asyncio.wait([self._swap])
        elif self._swap and not self._failed and self.state.release.bundles != self._served:
            patience = max(0, self._swap_began + SWAP_PATIENCE - time.monotonic())
            await asyncio.wait([self._swap], timeout=patience)
        return self.state

    async def write(self, records: Iterable[Record]) -> None:
        await self.transact(lambda writer: writer.append(records))

    async def transact(self, work: Callable[[Writer], T], scrub: bool = False) -> T:
        """Announces the write once this worker has applied it, so no read here waits for it."""

        def commit() -> tuple[T, list[Change], int]:
            # Read back in the same transaction, as the store may be gone just after it.
            with self.store.writing(scrub, announce=False) as writer:
                return work(writer), _changes_for(self.state, writer), writer.head

        self._require_intact_files()
        self.writes_under_way += 1
        try:
            result, changes, position = await asyncio.to_thread(commit)
            async with self._reading:
                await _apply(self.state, changes)
                self._caught_up = max(self._caught_up, position)
                self._swap_if_due()
            try:
                self.store.announce(position, wait=0)
            except BlockingIOError:
                await asyncio.to_thread(self.store.announce, position)
        finally:
            self.writes_under_way -= 1
        return result

    async def catch_up(self, position: int | None = None) -> None:
        """At least to a committed position or, with none, to whatever the log holds."""
        async with self._reading:
            if position is None or position > self._caught_up:
                reached = max(self.store.announced(), position or 0)
                try:
                    await self._follow(self.state)
                    self._store_problem = None
                except StoreLostError as error:
                    if not self._store_problem:
                        logger.error("%s", error)
                    self._store_problem = str(error)
                except StoreUnavailableError as error:
                    logger.warning("Serving without the latest changes. %s", error)
                self._caught_up = max(self._caught_up, reached)
            self._swap_if_due()

    async def _follow(self, state: State) -> None:
        def read() -> list[Change]:
            with self.store.reading() as reader:
                return _changes_for(state, reader)

        await _apply(state, await asyncio.to_thread(read))

    def _require_intact_files(self) -> None:
        if change := self.files.overwritten():
            raise NotReadyError(change)

    def _load(self, release: Release, model: Model, data: Data) -> tuple[State, BundleFiles]:
        files = BundleFiles(self.home, release.bundles)
        return _warmed(load_state(self.store, model, data)), files

    def _swap_if_due(self) -> None:
        wanted, state = self.state.release.bundles, self.state
        # A run of erasures is not to keep a core busy with loading.
        has_rested = time.monotonic() > self._swap_began + SWAP_RETRY
        is_outdated = state.has_old_effects or (state.has_old_trends and has_rested)
        if wanted == self._served and not (self.files.gone or is_outdated):
            self._failed = self._bundle_problem = None
        elif not self._swap and (wanted != self._failed or has_rested):
            self._swap_began = time.monotonic()
            self._failed = self._failed if wanted == self._failed else None
            self._swap = asyncio.create_task(self._swap_bundles())

    async def _swap_bundles(self) -> None:
        release = self.state.release
        try:
            state, files = await asyncio.to_thread(
                lambda: self._load(release, *read_bundles(self.home, release))
            )
            async with self._reading:
                await self._follow(state)
                if release.bundles != state.release.bundles == self._served:
                    return  # it was rolled back while it loaded
                self.state, self.files, self._served = state, files, release.bundles
            self._failed = self._bundle_problem = None
            logger.info("Model %s is live.", release.model)
        except UserError as error:
            if not self._failed:
                logger.error("Still serving %s. %s", self.state.model.version, error)
            self._failed = release.bundles
            lacks_data = self.files.gone or not has_every_import(
                self.home, self.state.data.manifest.version, release.data
            )
            if lacks_data and not isinstance(error, StoreUnavailableError):
                self._bundle_problem = f"{error}. {REPAIR}"
        finally:
            self._swap = None


def _changes_for(state: State, reader: Reader) -> list[Change]:
    return list(reader.changes(state.position, chunk=EVENTS_PER_TURN))


async def _apply(state: State, changes: list[Change]) -> None:
    """Another task may have applied some of them since they were read."""
    async for change in in_turns(changes):
        if change.position > state.position:
            state.apply(
                [change.after(state.position) if isinstance(change, EventBatch) else change]
            )


def _warmed(state: State) -> State:
    """Build and compile now what the first requests would otherwise wait for."""
    model, recommender = state.model, state.recommender
    _ = model.directions.searcher, model.likers, model.content
    everything = recommender.items.eligible
    for index in (model.index, model.directions):
        index.candidates(model.user_vectors[0], 1, everything, NO_ROWS, 0)
    user_id, item_id = model.user_ids[0], model.item_ids[0]
    queries = [
        *(Query(), Query(user_id), Query(user_id, [item_id], include_seen=True)),
        *(Query(similar_to=item_id), Query(user_id, among=[item_id]), Query(exclude=[item_id])),
        *(Query(user_id, similar_to=item_id, kind=kind) for kind in get_args(ListKind)),
    ]
    for query in queries:
        recommender.recommend(query)
    recommender.exposure.contenders().for_vector(model.user_vectors[0])
    next(state.histories.likers(0), None)
    return state
