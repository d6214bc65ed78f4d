"""Scores a model, or a baseline, on the held-out part of a split."""

from collections.abc import Callable

import numpy as np

from ucc_model.arrays import Floats, Lists, Mask, Rows, Sparse, holds, item_degrees, user_degrees
from ucc_model.data.popularity import popularity_groups
from ucc_model.ranking.candidates import LIST_LENGTH, POOL
from ucc_trainer.evaluation.metrics import Scores, score_lists
from ucc_trainer.evaluation.split import Split
from ucc_trainer.fitting.job import Fitted
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.pipeline import Pipeline

MOST_USERS = 10_000
FEWEST_USERS = 30
NEIGHBOUR_COUNTS = 20, 100


def can_validate(split: Split, items: int) -> bool:
    """With few users the figures are noise, and with few items every list holds them all."""
    return (
        int(np.count_nonzero(np.diff(split.latest.offsets))) >= FEWEST_USERS and items > LIST_LENGTH
    )


class Validation:
    def __init__(self, split: Split, pipeline: Pipeline, most_users: int = MOST_USERS) -> None:
        """`pipeline` trains on the kept part."""
        self.pipeline = pipeline
        tested = np.flatnonzero(np.diff(split.latest.offsets))
        self.users = np.sort(np.random.default_rng(pipeline.seed).permutation(tested)[:most_users])
        self._latest, self._earlier = (self._edges(part) for part in (split.latest, split.earlier))
        self._degrees = item_degrees(pipeline.observed)
        self.groups = popularity_groups(self._degrees)

    def candidates(self, fitted: Fitted, settings: Settings) -> Rows:
        """As the service would list them, padded with -1."""
        vectors, scorer = self.pipeline.to_serve(fitted, settings, len(self.users))
        liked = self.pipeline.liked
        found = scorer.candidates_for(vectors, liked, liked, self.users)
        return np.where(np.isfinite(found.scores), found.rows, -1)

    def on_latest(self, candidates: Rows) -> Scores:
        return score_lists(*self._judge(candidates, self._latest, self._earlier), self.groups)

    def recalls(self, candidates: Rows) -> list[Floats]:
        """Each tested user's recall on the latest part and, if there is one, the earlier part."""
        parts = [(self._latest, self._earlier), (self._earlier, self._latest)]
        judged = [self._judge(candidates, *part) for part in parts if part[0].nnz]
        return [hits.sum(axis=1) / wanted for _, hits, wanted in judged]

    def baselines(self) -> dict[str, Scores]:
        by_neighbours = [self.on_latest(self._by_neighbours(count)) for count in NEIGHBOUR_COUNTS]
        return {
            "popularity": self.on_latest(self._by_popularity()),
            "item neighbours": max(by_neighbours, key=lambda scores: scores.recall.value),
        }

    def _by_popularity(self) -> Rows:
        popular = np.argsort(-self._degrees, kind="stable")
        return self._unseen(lambda liked: popular[: POOL + len(liked)])

    def _by_neighbours(self, count: int) -> Rows:
        neighbours = self.pipeline.neighbours.nearest(count)

        def best(liked: Rows) -> Rows:
            rows, votes = neighbours.votes(liked, half_life=0)
            voted, places = np.unique(rows, return_inverse=True)
            scores = np.bincount(places, votes)
            best = np.argsort(-scores)[: POOL + len(liked)]
            return voted[best[scores[best] > 0]]

        return self._unseen(best)

    def _unseen(self, best_for: Callable[[Rows], Rows]) -> Rows:
        lists = np.full((len(self.users), POOL), -1)
        for row, user in zip(lists, self.users, strict=True):
            liked = self.pipeline.liked[user]
            best = best_for(liked)
            best = best[~np.isin(best, liked)][:POOL]
            row[: len(best)] = best
        return lists

    def _edges(self, part: Lists) -> Sparse:
        return part.edges(self.pipeline.items)[self.users]

    def _judge(
        self, candidates: Rows, wanted: Sparse, set_aside: Sparse
    ) -> tuple[Rows, Mask, Rows]:
        """Lists, hits and held-out counts. The other part's items are passed over, as if seen."""
        passed_over = (candidates < 0) | holds(set_aside, candidates)
        order = np.argsort(passed_over, axis=1, kind="stable")[:, :LIST_LENGTH]
        lists = np.take_along_axis(np.where(passed_over, -1, candidates), order, 1)
        counts = user_degrees(wanted)
        tested = counts > 0
        return lists[tested], holds(wanted, lists)[tested], counts[tested]
