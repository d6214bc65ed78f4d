"""The paper's pipeline on one graph: teacher, generation, student."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ucc_model.arrays import Floats, Lists, Sparse, edge_matrix, item_degrees, unit
from ucc_model.data.popularity import with_length_power
from ucc_model.graph.augmentation import strong_graph
from ucc_model.graph.generation import generate, mean_scores, tapered_budgets
from ucc_model.ranking.candidates import Scorer
from ucc_model.ranking.index import Index
from ucc_model.signals.neighbours import Neighbours, find_neighbours, regress_neighbours
from ucc_model.signals.user_vectors import lean_to_crowd, lean_to_recent
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.fitting.job import Fitted, Job
from ucc_trainer.fitting.settings import Settings

NEIGHBOURS = 100


@dataclass(frozen=True)
class Pipeline:
    liked: Lists
    items: int
    fitter: Fitter
    seed: int

    @cached_property
    def observed(self) -> Sparse:
        return self.liked.edges(self.items)

    @cached_property
    def neighbours(self) -> Neighbours:
        return find_neighbours(self.observed, NEIGHBOURS)

    @cached_property
    def regressed_neighbours(self) -> Neighbours:
        return regress_neighbours(self.observed, NEIGHBOURS)

    def teacher(self, settings: Settings, label: str = "Teacher") -> Fitted:
        return self.fitter.fit(Job(settings, self.seed, self.observed, self.observed), label)

    def generate(self, teacher: Fitted, settings: Settings) -> Sparse:
        """Items x users."""
        if settings.stage == "teacher":
            none = np.zeros(0, np.int32)
            return edge_matrix(none, none, (self.items, len(self.liked)))
        degrees = item_degrees(self.observed)
        budgets = tapered_budgets(degrees, settings.budget, settings.budget_until)
        known = self.observed.T.tocsr()
        means = mean_scores(teacher.items, teacher.users) if settings.rule == "printed" else None
        return generate(
            unit(teacher.items), unit(teacher.users), known, budgets, settings.alpha, means
        )

    def student(
        self, teacher: Fitted, generated: Sparse, settings: Settings, label: str = "Student"
    ) -> Fitted:
        if settings.stage == "teacher":
            return teacher
        strong = strong_graph(self.observed, generated.T.tocsr())
        return self.fitter.fit(
            Job(settings, self.seed, self.observed, strong, teacher.table), label
        )

    def to_serve(self, fitted: Fitted, settings: Settings, queries: int) -> tuple[Floats, Scorer]:
        """The user vectors, and what ranks items for that many of them."""
        users = lean_to_recent(
            fitted.users, fitted.items, self.liked, settings.recency, settings.half_life
        )
        users = lean_to_crowd(users, self.liked, settings.crowd)
        if settings.neighbour_weight:
            cosine = settings.neighbour_kind == "cosine"
            neighbours = (self.neighbours if cosine else self.regressed_neighbours).nearest(
                settings.neighbours
            )
        else:
            shape = self.items, 0
            neighbours = Neighbours(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
        index = Index.for_batch(
            with_length_power(fitted.items, settings.length_power), users[:queries]
        )
        return users, Scorer(index, neighbours, settings.neighbour_weight, settings.half_life)
