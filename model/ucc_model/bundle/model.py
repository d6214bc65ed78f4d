"""What one training leaves behind, in memory. `bundle.py` puts it on disk."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ucc_model.arrays import Floats, Lists, Mask, Rows
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.history import History
from ucc_model.data.ids import Vocabulary
from ucc_model.data.popularity import is_cold
from ucc_model.data.text import TextIndex
from ucc_model.ranking.candidates import LIST_LENGTH, Candidates, Scorer
from ucc_model.ranking.index import Index

BASELINES = "popularity", "item neighbours"


@dataclass(frozen=True)
class Manifest:
    version: str
    created: float
    log_position: int
    """The last change in the log that this training read."""
    preset: str
    settings: dict[str, Any]
    source: str
    """A digest of the input files, to tell whether they have changed."""
    interactions: int
    listed_items: int
    recall: dict[str, list[float]] = field(default_factory=dict)
    """Validation Recall@20 by method, as [value, low, high]. Empty if not validated."""


@dataclass(frozen=True)
class Data:
    """History and catalogue. A rollback changes the model and keeps these."""

    manifest: Manifest
    history: History
    fans: Lists
    """For each item of the history, the users who liked it."""
    catalogue: Catalogue

    @cached_property
    def users(self) -> Vocabulary:
        return Vocabulary(self.history.user_ids)

    @cached_property
    def items(self) -> Vocabulary:
        return Vocabulary(self.history.item_ids)


@dataclass(frozen=True)
class Model:
    """The student. Users and items with a vector take the first rows of `data`."""

    data: Data
    user_vectors: Floats
    """At length one. A user's length never changes their ranking."""
    scorer: Scorer
    directions: Index
    """Of the items' vectors at length one."""
    liked: Lists
    candidates: Candidates
    generated: Lists
    """For each item, the users that eq. 4 gave it."""
    text: TextIndex

    @property
    def version(self) -> str:
        return self.data.manifest.version

    @property
    def item_vectors(self) -> Floats:
        return self.scorer.index.vectors

    @cached_property
    def degrees(self) -> Rows:
        return np.diff(self.data.fans.offsets)[: len(self.item_vectors)]

    @cached_property
    def cold(self) -> Mask:
        return is_cold(self.degrees)

    @cached_property
    def by_popularity(self) -> Rows:
        return np.argsort(-self.degrees, kind="stable")

    @cached_property
    def floors(self) -> Floats:
        """The score that an item must beat to enter each user's top 20."""
        return self.candidates.scores[:, LIST_LENGTH - 1].copy()

    @cached_property
    def reaches(self) -> Rows:
        """The number of top-20 lists that each item is in."""
        listed = np.isfinite(self.candidates.scores[:, :LIST_LENGTH])
        rows = self.candidates.rows[:, :LIST_LENGTH][listed]
        return np.bincount(rows, minlength=len(self.item_vectors))
