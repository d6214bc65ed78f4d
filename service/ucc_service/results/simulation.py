"""Made-up visitors for `ucc demo`, so that the dashboard has something to show.

Their lists are real, and go through the real counting and crediting. Their events are not stored,
so no list changes. Each visitor has a trained user's taste, and clicks more on items that are
near that taste and high in the list. The rates below are only meant to look like a small shop's.
"""

import time
from collections.abc import Iterator

import numpy as np

from ucc_model.arrays import Floats, unit
from ucc_model.ranking.query import Entry
from ucc_service.results.counts import DAY, HOUR
from ucc_service.results.crediting import Creditor, StoredEvent
from ucc_service.results.tracker import Tracker
from ucc_service.runtime.scenarios import query_of, with_scenario
from ucc_service.runtime.state import State
from ucc_service.store import tables
from ucc_service.store.reader import Reader
from ucc_service.store.records import Setting
from ucc_service.store.store import Store

SIMULATED = "simulated"
"""The setting that holds the time up to which traffic was made up."""
DAYS, VISITS_A_DAY, VISITORS, TASTES = 14, 900, 6000, 200
CLICK_CHANCE, PURCHASE_CHANCE, TYPICAL_VALUE = 0.07, 0.15, 25.0
REFUSED_CHANCE, FAILED_CHANCE = 0.004, 0.0005


def simulated_until(reader: Reader) -> float | None:
    until: float | None = reader.setting(SIMULATED)
    return until


def simulate(store: Store, state: State, scenarios: list[str]) -> None:
    """Fills the time since the last simulation, up to `DAYS`, with visits to these scenarios."""
    now = time.time()
    with store.reading() as reader:
        start = max(simulated_until(reader) or 0, now - DAYS * DAY)
    shop = _Shop(store, state, seed=int(start // DAY))
    for moment in shop.visit_times(start, now):
        shop.visit(scenarios[shop.rng.integers(len(scenarios))], moment, now)
    with store.writing() as writer:
        shop.tracker.counts.write(writer)
        writer.insert_rows(tables.credits, shop.credits)
        writer.append([Setting(SIMULATED, now)])


class _Shop:
    def __init__(self, store: Store, state: State, seed: int) -> None:
        self.rng, self.tracker = np.random.default_rng(seed), Tracker()
        self.tracker.open(store)
        self.credits: list[tuple[object, ...]] = []
        self._state, self._creditor = state, Creditor(self.tracker.ids, state.histories.effects)
        self._lists: dict[tuple[object, ...], tuple[list[Entry], Floats, float]] = {}

    def visit_times(self, start: float, end: float) -> list[float]:
        """Busier in the evening, and over a week's wave."""
        times = self.rng.uniform(start, end, int(2 * VISITS_A_DAY * (end - start) / DAY))
        days = 2 * np.pi * times / DAY
        busy = 0.5 + 0.3 * np.sin(days - np.pi) + 0.12 * np.sin(days / 7)
        return sorted(times[self.rng.random(len(times)) < busy].tolist())

    def visit(self, scenario: str, moment: float, now: float) -> None:
        rng, counts, visitor = self.rng, self.tracker.counts, int(self.rng.integers(VISITORS))
        luck = rng.random()
        if luck < REFUSED_CHANCE:
            # A recent failure would make the overview ask for attention.
            has_failed = luck < FAILED_CHANCE and moment < now - 2 * HOUR
            counts.add_request(True, 503 if has_failed else 422, 0, moment)
            return
        user_id, state = f"simulated-{visitor}", self._state
        label, options = with_scenario(state, {"scenario": scenario, "user_id": user_id})
        taste = visitor % min(TASTES, len(state.model.user_ids))
        if (label, taste) not in self._lists:
            self._lists[label, taste] = self._make_list(options, taste)
        entries, chances, seconds = self._lists[label, taste]
        list_id = self.tracker.track(entries, label, user_id, 0, moment)
        counts.add_request(True, 200, seconds * rng.lognormal(0, 0.3), moment)
        for index in np.flatnonzero(rng.random(len(entries)) < chances):
            events = list(self._events(user_id, entries[index]["item_id"], list_id, moment))
            self.credits += self._creditor.credits_of(events)
            counts.add_request(False, 200, 0, moment)
            counts.add_events(len(events), moment)

    def _make_list(
        self, options: dict[str, object], user: int
    ) -> tuple[list[Entry], Floats, float]:
        """The entries, the chance of a click on each, and the CPU seconds that they took."""
        model, items, began = self._state.model, self._state.items, time.thread_time()
        query = query_of(options | {"user_id": model.user_ids[user]})
        entries = self._state.recommender.recommend(query)
        seconds, taste = time.thread_time() - began, unit(model.user_vectors[user])
        rows = items.ids.find(entry["item_id"] for entry in entries)
        fits = np.array(
            [items.direction(row) @ taste if items.has_vector(row) else 0 for row in rows]
        )
        chances = CLICK_CHANCE * (0.6 + fits.clip(0)) / np.arange(1, len(rows) + 1) ** 0.8
        return entries, chances, min(seconds, 0.005)  # a first list also loads code

    def _events(self, user_id: str, item_id: str, list_id: str, at: float) -> Iterator[StoredEvent]:
        position = int(at * 1000)  # it only has to differ within one user and item
        yield StoredEvent(user_id, item_id, position, at, "click", None, list_id)
        if self.rng.random() < PURCHASE_CHANCE:
            value = round(TYPICAL_VALUE * self.rng.lognormal(0, 0.5), 2)
            yield StoredEvent(user_id, item_id, position + 1, at, "purchase", value, None)
