"""Gives each list its id, counts in memory, and writes the counts in batches."""

import asyncio
import secrets
from collections.abc import Sequence

from sqlalchemy import select

from ucc_model.ranking.query import Entry
from ucc_service.results.counts import Counts
from ucc_service.results.list_ids import Label, ListIds, source_codes
from ucc_service.store import tables
from ucc_service.store.store import Store

FLUSH_SECONDS = 2.0
"""What a killed worker can lose of its counts. A flush takes a few milliseconds."""
REMEMBERED_PARTICIPANTS = 200_000
"""About 40 MB. One who is forgotten is only written a second time."""


class Tracker:
    """Only the event loop touches it."""

    ids: ListIds

    def __init__(self) -> None:
        self.counts = Counts()
        self._participants: set[tuple[str, str]] = set()
        self._flushing = asyncio.Lock()

    def open(self, store: Store) -> None:
        """Before the first list. The secret is in the store, so every host reads every id."""
        self.ids = ListIds(bytes.fromhex(_secret(store)))

    def track(
        self, entries: Sequence[Entry], label: Label, user_id: str | None, offset: int, now: float
    ) -> str:
        """Counts a list, and returns its id."""
        sources = source_codes(entries)
        self.counts.add_list(entries, sources, label, offset, now)
        if label.experiment and user_id:
            self._enrol((user_id, label.experiment), label.variant, now)
        return self.ids.issue(entries, sources, label, offset, now)

    async def flush(self, store: Store) -> None:
        """If the store refuses, the counts are kept for the next time."""
        await asyncio.shield(self._flush(store))

    async def _flush(self, store: Store) -> None:
        async with self._flushing:
            if counts := self.counts:
                self.counts = Counts()
                try:
                    await asyncio.to_thread(write_counts, store, counts)
                except Exception:
                    counts.absorb(self.counts)
                    self.counts = counts
                    raise

    def _enrol(self, participant: tuple[str, str], variant: str, now: float) -> None:
        waiting = self.counts.participants
        if participant not in self._participants and len(waiting) < REMEMBERED_PARTICIPANTS:
            if len(self._participants) >= REMEMBERED_PARTICIPANTS:
                self._participants.clear()
            self._participants.add(participant)
            waiting[participant] = variant, now


def write_counts(store: Store, counts: Counts) -> None:
    with store.writing(announce=False) as writer:
        counts.write(writer)


def _secret(store: Store) -> str:
    stored = select(tables.list_secret.c.secret)
    with store.reading() as reader:
        secret: str | None = reader.connection.scalar(stored)
    if secret is None:
        with store.writing(announce=False) as writer:
            if (secret := writer.connection.scalar(stored)) is None:
                secret = secrets.token_hex(32)
                writer.insert_rows(tables.list_secret, [[secret]])
    return secret
