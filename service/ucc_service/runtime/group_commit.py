"""Lets the writes that arrive during one commit share the next, and so its wait for the disk."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar

from ucc_service.store.writer import Writer

T = TypeVar("T")
Work: TypeAlias = Callable[[Writer], T]


class GroupCommit:
    """For work that only the store can refuse, because a group is stored or fails as one."""

    def __init__(self, transact: Callable[[Work[Any]], Awaitable[Any]]) -> None:
        self._transact, self._turn = transact, asyncio.Lock()
        self._waiting: list[Work[Any]] = []
        self._next: asyncio.Task[Any] | None = None

    async def transact(self, work: Work[T]) -> T:
        place = len(self._waiting)
        self._waiting.append(work)
        self._next = self._next or asyncio.create_task(self._commit())
        result: T = (await asyncio.shield(self._next))[place]
        return result

    async def _commit(self) -> Any:
        async with self._turn:
            group, self._waiting, self._next = self._waiting, [], None
            return await self._transact(lambda writer: [work(writer) for work in group])
