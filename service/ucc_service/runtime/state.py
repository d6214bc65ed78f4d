"""A worker's state, which is a function of bundle and store.

So restarts, extra workers, swaps and rollbacks are one mechanism: load, then apply changes.
"""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ucc_model.arrays import Floats, edge_matrix, unit
from ucc_model.bundle.files import DamagedBundleError, list_bundles, read_bundle
from ucc_model.bundle.model import Data, Model
from ucc_model.cold.exposure import Audience, find_audiences
from ucc_model.data.effects import Effects
from ucc_model.data.events import Events
from ucc_model.data.live_catalogue import ARRIVED, ATTRIBUTE, is_content
from ucc_model.data.seen import SeenRules
from ucc_model.errors import UserError
from ucc_model.ranking.recommender import Recommender
from ucc_model.ranking.user_vectors import user_vector
from ucc_service.home import Home
from ucc_service.results.experiments import Experiment
from ucc_service.runtime.event_types import stored_effects
from ucc_service.runtime.health import REPAIR
from ucc_service.runtime.plans import Plan
from ucc_service.store.records import (
    SCENARIO,
    SEEN,
    TYPES,
    Change,
    Erasure,
    EventBatch,
    ItemField,
    Placement,
    Refusal,
    Release,
    Setting,
)
from ucc_service.store.store import Store

CACHED_VECTORS = 5000


class State:
    def __init__(self, recommender: Recommender) -> None:
        self.recommender = recommender
        self.model, self.data = recommender.model, recommender.data
        self.items, self.histories = recommender.items, recommender.histories
        self.catalogue = self.items.catalogue
        self.placed: dict[str, Placement] = {}
        self.scenarios: dict[str, dict[str, Any]] = {}
        self.experiments: dict[str, Experiment] = {}
        """Of the scenarios that have variants."""
        self.refusals: dict[str, str] = {}
        self.release = Release(self.model.version, self.data.manifest.version)
        """The latest in the store. When it names other bundles, it is time to swap."""
        self.position = self.data.manifest.log_position
        self.has_old_effects = False
        """A type's effect has changed, so the state must be loaded again before the next read."""
        self.has_old_trends = False
        """An erased user still counts in trends, until the state is loaded again."""
        self.waiting: set[str] = set()
        """Items whose placement may be out of date. After a rollback, that is the newer ones."""
        if self.data.events is not self.model.data.events:
            self.waiting.update(set(self.data.events.item_ids) - set(self.model.item_ids))
        self.last_plans: dict[str, Plan] = {}
        """Without their evidence. One holds until its item is waiting again."""
        for item_id, moment in self.data.catalogue.arrived.items():
            self.items.set_field(item_id, ARRIVED, moment)
            self.waiting.add(item_id)
        self.reviewed = time.monotonic()
        """When all placed items were last looked at, to let their audiences fade."""
        self._followers: defaultdict[str, set[str]] = defaultdict(set)
        self._awaited: defaultdict[str, set[str]] = defaultdict(set)
        self._vectors: dict[str, tuple[int, Floats | None]] = {}

    def apply(self, changes: Iterable[Change]) -> None:
        for change in changes:
            match change:
                case EventBatch():
                    self._apply_events(change.events)
                case ItemField():
                    self._apply_field(change)
                case Placement() if change.model == self.model.version:
                    self._apply_placement(change)
                case Erasure(is_merge=True):
                    self.recommender.erase(change.digest)
                case Erasure():
                    self.recommender.erase(change.digest)
                    self.waiting.update(self.placed)
                    self.has_old_trends = True
                case Release():
                    self.release = change
                case Setting() if change.name == SEEN:
                    self.recommender.set_seen_rules(SeenRules(change.value))
                case Setting() if change.name == TYPES:
                    self.has_old_effects = Effects(change.value) != self.histories.effects
                case Setting() if change.name.startswith(SCENARIO):
                    self._apply_scenario(change.name.removeprefix(SCENARIO), change.value)
                case Refusal():
                    self.refusals[change.model] = change.reason
            self.position = max(self.position, change.position)

    def vector_for_placing(self, user_id: str, item_id: str) -> Floats | None:
        """A user's vector, from trained vectors only. Without one, the item waits for them."""
        if (row := self.recommender.trained_row(user_id)) is not None:
            trained: Floats = self.model.user_vectors[row]
            return trained
        latest = self.histories.latest_entry(user_id)
        if self._vectors.get(user_id, (None,))[0] != latest:
            if len(self._vectors) >= CACHED_VECTORS:
                self._vectors.clear()
            profile = self.recommender.profile(user_id)
            self._vectors[user_id] = latest, user_vector(self.model, None, profile, None)
        if (vector := self._vectors[user_id][1]) is None:
            self._awaited[user_id].add(item_id)
        return vector

    def latest_known_time(self, user_id: str) -> float:
        """The latest time on a user's events, or that the bundle shows to have passed."""
        own = self.histories.entries["time"][self.histories.of_user(user_id)]
        last_of_bundle = self.data.events.time[-1:].max(initial=0)
        return float(own.max(initial=min(last_of_bundle, self.data.manifest.created)))

    def _apply_events(self, events: Events) -> None:
        self.recommender.add_events(events)
        self.waiting.update(events.item_ids)
        for user_id in self._awaited.keys() & events.user_ids:
            self.waiting |= self._awaited.pop(user_id)

    def _apply_scenario(self, name: str, scenario: dict[str, Any] | None) -> None:
        self.scenarios.pop(name, None)
        self.experiments.pop(name, None)
        if scenario is not None:
            self.scenarios[name] = scenario
            if "variants" in scenario:
                self.experiments[name] = Experiment(name, scenario)

    def _apply_field(self, field: ItemField) -> None:
        self.items.set_field(field.item_id, field.name, field.value)
        if self._may_move(field):
            self.waiting.add(field.item_id)
        for leader in field.value if field.name == "similar_to" else ():
            self._followers[leader].add(field.item_id)

    def _may_move(self, field: ItemField) -> bool:
        """Most of a feed is about prices, or about items that nothing would place."""
        item_id, name = field.item_id, field.name
        if not is_content(name, field.value):
            return name != "hidden" and not name.startswith(ATTRIBUTE)
        if item_id in self.placed or ARRIVED in self.catalogue.fields.get(item_id, ()):
            return True
        row = self.items.ids.rows[item_id]
        return row >= self.items.trained and any(self.histories.likers(row))

    def _apply_placement(self, placement: Placement) -> None:
        item_id, exposure = placement.item_id, self.recommender.exposure
        row = self.items.row(item_id)
        if placement.vector is None:
            self.items.place(row, None)
            exposure.remove(row)
        else:
            direction = unit(placement.vector)
            self.items.place(row, direction)
            exposure.add(row, direction, self._audience_of(placement, direction))
        self.placed[item_id] = placement
        self.waiting.add(item_id)
        self.waiting.update(self._followers.get(item_id, ()))

    def _audience_of(self, placement: Placement, direction: Floats) -> Audience:
        if placement.cutoffs is not None:
            return Audience(placement.reach, placement.cutoffs)
        # Format 1 stored only how many lists an item was in.
        users, none = self.model.user_vectors, np.zeros(0, np.int32)
        nobody, size = edge_matrix(none, none, (1, len(users))), np.array([placement.reach])
        return find_audiences(direction[None], users, nobody, size, [False], self.model.readiness)[
            0
        ]


def load_state(store: Store, model: Model, data: Data) -> State:
    with store.reading() as reader:
        effects, erasures = stored_effects(reader), reader.records(Erasure)
    erased = {each.digest: each.position for each in erasures}
    state = State(Recommender(model, data, effects, erased=erased))
    loaded_without = set(erased.items())
    with store.reading() as reader:
        for change in reader.changes(0, events_after=state.position):
            if isinstance(change, Erasure) and (change.digest, change.position) in loaded_without:
                state.position = max(state.position, change.position)
            else:
                state.apply([change])
    return state


def current_state(home: Home) -> State:
    with Store(home) as store:
        return load_state(store, *live_bundles(home, store))


def read_bundles(home: Home, release: Release) -> tuple[Model, Data]:
    read = {
        version: read_bundle(home.models / version) for version in dict.fromkeys(release.bundles)
    }
    model, with_history, with_catalogue = (read[version] for version in release.bundles)
    if with_catalogue is with_history:
        return model, with_history.data
    return model, replace(with_history.data, catalogue=with_catalogue.data.catalogue)


def live_bundles(home: Home, store: Store) -> tuple[Model, Data]:
    _, model, data = whole_release(home, require_release(home, store))
    return model, data


def whole_release(home: Home, release: Release) -> tuple[Release, Model, Data]:
    """The release with its bundles. If one is damaged, the latest whole one stands in for it."""
    errors, models = [], [*release.earlier, release.model]
    while models:
        version = models.pop()
        with_live_data = replace(release, model=version, earlier=list(models))
        by_itself = replace(with_live_data, data=version, catalogue="")
        for choice in {each.bundles: each for each in (with_live_data, by_itself)}.values():
            try:
                return choice, *read_bundles(home, choice)
            except DamagedBundleError as error:
                errors.append(error)
    raise DamagedBundleError(f"{errors[0]}. {REPAIR}")


def require_release(home: Home, store: Store) -> Release:
    if (release := store.release()) is None:
        advice = "`ucc promote`" if list_bundles(home.models) else "`ucc train FILE` or `ucc demo`"
        raise UserError(f"There is no model in {home.root}. Run {advice} first.")
    return release
