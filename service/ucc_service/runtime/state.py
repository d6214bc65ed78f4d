"""A worker's state, which is a function of bundle and log.

So restarts, extra workers, swaps and rollbacks are one mechanism: load, then apply records.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ucc_model.bundle.files import DamagedBundleError, read_bundle
from ucc_model.bundle.model import Data, Model
from ucc_model.errors import UserError
from ucc_model.ranking.served_items import Shelf
from ucc_service.home import Home
from ucc_service.runtime.items import Items
from ucc_service.runtime.seen import SeenRules
from ucc_service.runtime.users import Users
from ucc_service.store import records
from ucc_service.store.log import Log
from ucc_service.store.records import Record, Release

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

    def apply(self, changes: Iterable[Record]) -> None:
        for change in changes:
            match change.kind:
                case records.EVENT:
                    self._apply_event(change)
                case records.FIELD:
                    self.items.set_field(change.item, change.detail, change.content)
                    if change.detail != "hidden":
                        self.waiting.add(change.item)
                    for leader in change.content if change.detail == "similar_to" else ():
                        self._followers[leader].add(change.item)
                case records.PLACEMENT if change.detail == self.model.version:
                    self._apply_placement(change)
                case records.ERASURE:
                    self.users.erase(change.subject, change.position)
                    self.waiting.update(self.placed)
                case records.SETTING if change.detail == records.RELEASE:
                    self.release = Release(**change.content)
                case records.SETTING if change.detail == records.SEEN:
                    self.users.set_rules(SeenRules(change.content))
                case records.REFUSAL:
                    self.refusals[change.detail] = change.content
            self.position = max(self.position, change.position)

    def await_user(self, user_id: str, item_id: str) -> None:
        """Look at the item again when this user, who has no taste yet, does something."""
        self._awaited[user_id].add(item_id)

    def _apply_event(self, change: Record) -> None:
        self.users.add_event(change.subject, change.item, change.detail, change.time)
        self.waiting.add(change.item)
        if change.subject in self._awaited:
            self.waiting |= self._awaited.pop(change.subject)

    def _apply_placement(self, change: Record) -> None:
        content = change.content
        vector, young = content.pop("vector"), content.pop("young")
        self.shelf.place(
            self.shelf.row(change.item), vector and np.array(vector, np.float32), young
        )
        self.items.update_shown(change.item)
        self.placed[change.item] = Placed(
            content["evidence"], content["reach"], tuple(content["generated"])
        )
        self.waiting.add(change.item)
        self.waiting.update(self._followers.get(change.item, ()))


def load_state(log: Log, model: Model, data: Data) -> State:
    state = State(model, data)
    with log.reading() as reader:
        state.apply(reader.beyond_bundle(state.position))
    return state


def current_state(home: Home) -> State:
    with Log(home) as log:
        return load_state(log, *live_bundles(home, log))


def read_bundles(home: Home, release: Release) -> tuple[Model, Data]:
    model = read_bundle(home.models / release.model)
    newer = model if release.data == release.model else read_bundle(home.models / release.data)
    return model, newer.data


def live_bundles(home: Home, log: Log) -> tuple[Model, Data]:
    """If a live bundle is damaged, the latest whole one that was live stands in for it."""
    release, errors = require_release(home, log), []
    for version in [release.model, *reversed(release.earlier)]:
        for data in dict.fromkeys([release.data, version]):
            try:
                return read_bundles(home, Release(version, data))
            except DamagedBundleError as error:
                errors.append(error)
                logger.error("%s", error)
    raise UserError(f"{errors[0]}. Run `ucc train FILE` or `ucc restore`.")


def require_release(home: Home, log: Log) -> Release:
    if (release := log.release()) is None:
        raise UserError(
            f"There is no model in {home.root}. Run `ucc train FILE` or `ucc demo` first."
        )
    return release
