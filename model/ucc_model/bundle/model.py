"""What one training leaves behind, in memory. `parts.py` says how it is stored."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from ucc_model.arrays import Arrays, Floats, Lists, Mask, Rows
from ucc_model.cold.audience_weights import AudienceWeights
from ucc_model.cold.content_map import ContentMap
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.effects import Effects
from ucc_model.data.events import Events
from ucc_model.data.ids import Vocabulary
from ucc_model.data.popularity import is_cold
from ucc_model.data.seen import SeenRules
from ucc_model.data.text import TextIndex
from ucc_model.ranking.index import Index
from ucc_model.ranking.ranker import Ranker

SERVED = "served"
"""The name of the whole recommender, among the methods that validation scores."""
BASELINES = "popularity", "trending", "item neighbours"


@dataclass(frozen=True)
class Manifest:
    version: str = ""
    created: float = 0.0
    log_position: int = 0
    """The last change in the store that this training read."""
    preset: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    source: str = ""
    """A digest of the input files, to tell whether they have changed."""
    interactions: int = 0
    listed_items: int = 0
    recall: dict[str, list[float]] = field(default_factory=dict)
    """Validation Recall@20 by method, as [value, low, high]. Empty if not validated."""
    protocol: str = ""
    """How that was measured. Figures of different protocols do not compare."""
    seed: int = 0
    validated_as: str = ""
    """For an update, the earlier model that its ranker and its figures come from."""
    drift: float = 0.0
    """For an update, the share of liked pairs that have changed since that one."""


@dataclass(frozen=True)
class Data:
    """History and catalogue. A rollback changes the model and keeps these."""

    manifest: Manifest
    events: Events
    catalogue: Catalogue


@dataclass(frozen=True)
class StoredLists:
    """Each trained user's list, made ahead where it depends on nothing but their own history."""

    rows: Rows = field(default_factory=lambda: np.zeros((0, 0), np.int32))
    scores: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """Both are (users, length), best first. Short lists end in row 0 with the score -inf."""
    types: dict[str, str] = field(default_factory=dict)
    """What each type of the history meant when they were made, as `meaning` gives it."""

    @staticmethod
    def meaning(type_: str, effects: Effects, rules: SeenRules) -> str:
        """Its effect, and for how long it counts as seen unless that is for ever."""
        effect = effects.of(type_)
        seconds = rules.seconds(type_, effect)
        return str(effect) if seconds == inf else f"{effect} {seconds:.0f}s"

    def holds_under(self, effects: Effects, rules: SeenRules) -> bool:
        return bool(len(self.rows)) and all(
            self.meaning(type_, effects, rules) == then for type_, then in self.types.items()
        )


@dataclass(frozen=True)
class Model:
    data: Data
    user_ids: list[str]
    item_ids: list[str]
    """Those with a vector, in the order of the rows."""
    user_vectors: Floats
    """The student's, at length one. A user's length never changes their ranking."""
    index: Index
    """Of the student's item vectors."""
    directions: Index
    """Of the same at length one."""
    liked: Lists
    """For each user, the items that training saw them like, in the order of the rows."""
    generated: Lists
    """For each item, the users that eq. 4 gave it."""
    text: TextIndex
    signals: dict[str, Arrays] = field(default_factory=lambda: {"student": {}})
    """The signals in use, with what each has learnt."""
    ranker: Ranker = field(default_factory=Ranker.of_student)
    repeat_ranker: Ranker | None = None
    """Orders a user's own items, by what is likeliest to be taken again. It needs a clock."""
    has_clock: bool = False
    """The ranker was learnt from a replay in time, and so its lists follow live events."""
    type_weights: dict[str, float] = field(default_factory=dict)
    """How much each type of like says of a user's taste. Other types weigh 1."""
    lists: StoredLists = field(default_factory=StoredLists)
    audience: AudienceWeights = field(default_factory=AudienceWeights)
    content_map: ContentMap | None = None
    teacher_table: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float16))
    """The teacher's parameters, users first, for an update to go on from. It may be empty."""

    @property
    def version(self) -> str:
        return self.data.manifest.version

    @property
    def item_vectors(self) -> Floats:
        return self.index.vectors

    @cached_property
    def content(self) -> ContentMap:
        """A bundle of format 1 has no map, so it is fitted here."""
        return self.content_map or ContentMap.fit(
            self.text.by_item(), self.directions.vectors, self.degrees
        )

    @cached_property
    def readiness(self) -> Floats:
        """By user, as in `AudienceWeights`."""
        learnt = self.audience.readiness
        return learnt if len(learnt) else np.ones(len(self.user_ids), np.float32)

    @cached_property
    def users(self) -> Vocabulary:
        return Vocabulary(self.user_ids)

    @cached_property
    def likers(self) -> Lists:
        """For each item, the users that training saw like it."""
        by_item = self.liked.edges(len(self.item_ids)).T.tocsr()
        return Lists(by_item.indptr, by_item.indices)

    @cached_property
    def degrees(self) -> Rows:
        return np.bincount(self.liked.values, minlength=len(self.item_ids))

    @cached_property
    def popularity(self) -> Floats:
        """The share of users who like each item."""
        return (self.degrees / len(self.user_ids)).astype(np.float32)

    @cached_property
    def cold(self) -> Mask:
        return is_cold(self.degrees)

    @cached_property
    def by_popularity(self) -> Rows:
        return np.argsort(-self.degrees, kind="stable")
