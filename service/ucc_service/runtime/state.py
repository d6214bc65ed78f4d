"""A worker's state, which is a function of bundle and log.

So restarts, extra workers, swaps and rollbacks are one mechanism: load, then apply records.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ucc_model.bundle.files import DamagedBundleError, read_bundle
from ucc_model.bundle.model import Data, Model
from ucc_model.data.events import Events
from ucc_model.errors import UserError
from ucc_model.ranking.served_items import Shelf
from ucc_service.home import Home
from ucc_service.runtime.items import Items
from ucc_service.runtime.seen import SeenRules
from ucc_service.runtime.users import Users
from ucc_service.store.records import (
    SEEN,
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

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Placed:
    evidence: str
    """A digest of what the placement came from."""
    reach: int = 0
    generated: tuple[int, ...] = ()


class State:
    def __init__(self, model: Model, data: Data) -> None:
        self.model, self.data = model, data
        self.shelf = Shelf(model)
        self.users = Users(self.shelf, data)
        self.items = Items(self.shelf, data.catalogue)
        self.placed: dict[str, Placed] = {}
        self.refusals: dict[str, str] = {}
        self.release = Release(model.version, data.manifest.version)
        """The latest in the log. When it names other bundles, it is time to swap."""
        self.position = data.manifest.log_position
        self.waiting: set[str] = set()
        """Items whose placement may be out of date. After a rollback, that is the newer ones."""
        if data is not model.data:
            self.waiting.update(
                set(data.history.item_ids) - set(self.shelf.items.ids[: self.shelf.trained])
            )
        self._followers: defaultdict[str, set[str]] = defaultdict(set)
        self._awaited: defaultdict[str, set[str]] = defaultdict(set)

    @property
    def bundles(self) -> tuple[str, str]:
        return self.model.version, self.data.manifest.version

    def apply(self, changes: Iterable[Change]) -> None:
        for change in changes:
            match change:
                case EventBatch():
                    self._apply_events(change.events)
                case ItemField():
                    self._apply_field(change)
                case Placement() if change.model == self.model.version:
                    self._apply_placement(change)
                case Erasure():
                    self.users.erase(change.digest, change.position)
                    self.waiting.update(self.placed)
                case Release():
                    self.release = change
                case Setting() if change.name == SEEN:
                    self.users.set_rules(SeenRules(change.value))
                case Refusal():
                    self.refusals[change.model] = change.reason
            self.position = max(self.position, change.position)

    def await_user(self, user_id: str, item_id: str) -> None:
        """Look at the item again when this user, who has no taste yet, does something."""
        self._awaited[user_id].add(item_id)

    def _apply_events(self, events: Events) -> None:
        columns = (each.tolist() for each in (events.user, events.item, events.type, events.time))
        for user, item, type_, time in zip(*columns, strict=True):
            self.users.add_event(
                events.user_ids[user], events.item_ids[item], events.types[type_], time
            )
        self.waiting.update(events.item_ids)
        for user_id in self._awaited.keys() & events.user_ids:
            self.waiting |= self._awaited.pop(user_id)

    def _apply_field(self, field: ItemField) -> None:
        self.items.set_field(field.item_id, field.name, field.value)
        if field.name != "hidden":
            self.waiting.add(field.item_id)
        for leader in field.value if field.name == "similar_to" else ():
            self._followers[leader].add(field.item_id)

    def _apply_placement(self, placement: Placement) -> None:
        item_id = placement.item_id
        self.shelf.place(self.shelf.row(item_id), placement.vector, placement.young)
        self.items.update_shown(item_id)
        self.placed[item_id] = Placed(
            placement.evidence, placement.reach, tuple(placement.generated)
        )
        self.waiting.add(item_id)
        self.waiting.update(self._followers.get(item_id, ()))


def load_state(store: Store, model: Model, data: Data) -> State:
    state = State(model, data)
    with store.reading() as reader:
        state.apply(reader.changes(0, events_after=state.position))
    return state


def current_state(home: Home) -> State:
    with Store(home) as store:
        return load_state(store, *live_bundles(home, store))


def read_bundles(home: Home, release: Release) -> tuple[Model, Data]:
    model = read_bundle(home.models / release.model)
    newer = model if release.data == release.model else read_bundle(home.models / release.data)
    return model, newer.data


def live_bundles(home: Home, store: Store) -> tuple[Model, Data]:
    """If a live bundle is damaged, the latest whole one that was live stands in for it."""
    release, errors = require_release(home, store), []
    for version in [release.model, *reversed(release.earlier)]:
        for data in dict.fromkeys([release.data, version]):
            try:
                return read_bundles(home, Release(version, data))
            except DamagedBundleError as error:
                errors.append(error)
                logger.error("%s", error)
    raise UserError(f"{errors[0]}. Run `ucc train FILE` or `ucc restore`.")


def require_release(home: Home, store: Store) -> Release:
    if (release := store.release()) is None:
        raise UserError(
            f"There is no model in {home.root}. Run `ucc train FILE` or `ucc demo` first."
        )
    return release
