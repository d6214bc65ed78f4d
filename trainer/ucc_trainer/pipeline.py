"""The paper's pipeline on one graph: teacher, generation, student."""

from dataclasses import dataclass

import numpy as np

from ucc_model.arrays import (
    Floats,
    Sparse,
    blocks,
    edge_matrix,
    holds,
    item_degrees,
    top_columns,
    unit,
    user_degrees,
)
from ucc_model.bundle.model import Model
from ucc_model.data.ids import Vocabulary
from ucc_model.graph.augmentation import strong_graph
from ucc_model.graph.generation import (
    CertainUsers,
    UserSearch,
    generate,
    mean_scores,
    tapered_budgets,
)
from ucc_model.ranking.index import Index
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.fitting.job import Fitted, Job
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.graph import Graph

EXACT_PAIRS = 4e9
"""Two cores score this many in about ten seconds."""


@dataclass(frozen=True)
class Pipeline:
    graph: Graph
    fitter: Fitter
    seed: int

    def teacher(
        self, settings: Settings, label: str = "Teacher", start: Floats | None = None
    ) -> Fitted:
        """`start` is a table to go on from, as `carry_over` makes it."""
        observed = self.graph.observed
        return self.fitter.fit(Job(settings, self.seed, observed, observed, start=start), label)

    def generate(self, teacher: Fitted, settings: Settings) -> Sparse:
        """Items x users."""
        known = self.graph.observed.T.tocsr()
        if settings.stage == "teacher":
            none = np.zeros(0, np.int32)
            return edge_matrix(none, none, known.shape)
        degrees = item_degrees(self.graph.observed)
        budgets = tapered_budgets(degrees, settings.budget, settings.budget_until)
        means = mean_scores(teacher.items, teacher.users) if settings.rule == "printed" else None
        items, users = unit(teacher.items), unit(teacher.users)
        return generate(items, users, known, budgets, settings.alpha, means, self._search)

    def student(
        self, teacher: Fitted, generated: Sparse, settings: Settings, label: str = "Student"
    ) -> Fitted:
        if settings.stage == "teacher":
            return teacher
        observed = self.graph.observed
        strong = strong_graph(observed, generated.T.tocsr())
        return self.fitter.fit(Job(settings, self.seed, observed, strong, teacher.table), label)

    def carry_over(self, table: Floats, earlier: Graph | Model) -> Floats:
        """A table that was fitted on another graph, in this one's rows. New nodes start near 0."""
        graph, rng = self.graph, np.random.default_rng(self.seed)
        shape = sum(graph.observed.shape), table.shape[1]
        start = rng.standard_normal(shape, np.float32) * np.float32(0.01)
        old_users, old_items = np.split(table, [len(earlier.user_ids)])
        users, items = np.split(start, [len(graph.user_ids)])
        for new, ids, old, old_ids in (
            (users, graph.user_ids, old_users, earlier.user_ids),
            (items, graph.item_ids, old_items, earlier.item_ids),
        ):
            rows = Vocabulary(old_ids).add_all(ids)
            new[rows < len(old)] = old[rows[rows < len(old)]]
        return start

    def _search(self, search: UserSearch) -> CertainUsers:
        is_small = len(search.items) * len(search.users) <= EXACT_PAIRS
        if is_small or self.fitter.has_gpu or not search.keeps_sign:
            return self.fitter.search(search)
        return search_by_index(search)


def search_by_index(search: UserSearch) -> CertainUsers:
    """Approximate, at a cost that grows far slower than items x users."""
    index, depth = Index.build(search.users, search.items), int(user_degrees(search.known).max())
    found = []
    for block in blocks(len(search.items), search.count + depth):
        known = search.known[block]
        deepest = search.count + int(user_degrees(known).max())
        users, certainties = index.search(search.items[block], deepest)
        certainties[holds(known, users)] = -np.inf
        best = top_columns(certainties, search.count)
        found.append([np.take_along_axis(each, best, 1) for each in (users, certainties)])
    return CertainUsers(*map(np.vstack, zip(*found, strict=True)))
