"""The one way to a list: filter, retrieve, score, and give new items their places.

HTTP, the export, `ucc evaluate`, validation and the search all ask a `Recommender`.
"""

import time
from math import inf
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ucc_model.arrays import NO_ROWS, Floats, Mask, Rows, with_room
from ucc_model.bundle.model import Data, Model
from ucc_model.cold.by_content import content_direction, score_untrained
from ucc_model.cold.exposure import SPACING, Exposure, give_places
from ucc_model.data.clock import Likes
from ucc_model.data.effects import Effects
from ucc_model.data.events import Events
from ucc_model.data.histories import Histories
from ucc_model.data.ids import erasure_digest
from ucc_model.data.seen import SeenRules
from ucc_model.ranking.profile import Profile, Profiler
from ucc_model.ranking.query import Entry, Query
from ucc_model.ranking.selection import distinct
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.signal import Request, feature_names, known_signals
from ucc_model.ranking.user_vectors import user_vector


class Pool(NamedTuple):
    rows: Rows
    """Every signal's candidates, once each."""
    table: Floats
    """(features, rows), in the order of `Recommender.features`."""
    liked: Rows
    """The items of the user's profile, which the features rest on."""


class _Ranked(NamedTuple):
    rows: list[int]
    scores: list[float]


class Recommender:
    def __init__(
        self,
        model: Model,
        data: Data | None = None,
        effects: Effects | None = None,
        seen_rules: SeenRules | None = None,
        erased: dict[str, int] | None = None,
    ) -> None:
        """
        Args:
            data: History and catalogue, where they are newer than the model's own.
            erased: By a user's digest, the store's position at their erasure.
        """
        self.model, self.data = model, data or model.data
        self.items = ServedItems(model, self.data.catalogue)
        self.histories = Histories(self.items.ids, effects or Effects(), model.type_weights)
        self.exposure = Exposure(*model.user_vectors.shape)
        self._signals = [
            known_signals()[name](arrays, model, self.items)
            for name, arrays in model.signals.items()
        ]
        self.features = feature_names(list(model.signals))
        self._ranked_by = np.array(model.ranker.rows_in(self.features))
        self._marks: Mask = np.zeros(0, bool)

        def erased_since(data: Data) -> set[str]:
            return {who for who, at in (erased or {}).items() if at > data.manifest.log_position}

        self._erased = erased_since(model.data)
        events = self.data.events.without(dict.fromkeys(erased_since(self.data), inf), inf)
        self._observe(self.histories.add_stored(events))
        self._profiler = Profiler(self.histories, model.has_clock)
        self.set_seen_rules(seen_rules or SeenRules())

    # Changes

    def add_events(self, events: Events) -> Rows:
        """Returns the rows of the items that were liked."""
        likes = self.histories.add_live(events)
        self._observe(likes)
        return likes.item

    def erase(self, digest: str) -> None:
        """Trends keep the user's part until the recommender is made anew."""
        self._erased.add(digest)
        self.histories.erase(digest)

    def set_seen_rules(self, rules: SeenRules) -> None:
        self.histories.set_seen_rules(rules)
        self._lists_hold = self.data is self.model.data and self.model.lists.holds_under(
            self.histories.effects, rules
        )

    def _observe(self, likes: Likes) -> None:
        self.items.observe(likes)
        for signal in self._signals:
            signal.observe(likes)

    # Lists

    def recommend(self, query: Query) -> list[Entry]:
        """Exactly min(k, eligible) distinct items, best first."""
        items, user = self.items, self.trained_row(query.user_id)
        eligible = self._filtered(query)
        ranked, source = _Ranked([], []), "personal"
        if user is not None and self._is_as_trained(query):
            ranked = self._from_bundle(user, eligible, query.k)
        if len(ranked.rows) == query.k:
            vector = None
        else:
            request, eligible = self._request(query, user, eligible)
            self._extend(ranked, *self._best_of_pool(request, ranked.rows, query.k))
            self._fill(ranked, request, eligible, query.k)
            vector = request.vector
            if vector is None and not (self.model.has_clock and len(request.profile.items)):
                source = "popular"
            elif request.is_similar:
                source = "similar"

        new = self._new_items(query, user, vector, eligible)
        give_places(ranked.rows, ranked.scores, new)
        ids, rankable, trained = items.ids.ids, items.rankable, items.trained
        return [
            {
                "item_id": ids[row],
                "score": score,
                "source": "new" if row in new or (row >= trained and not rankable[row]) else source,
            }
            for row, score in zip(ranked.rows[: query.k], ranked.scores, strict=False)
        ]

    def pool(self, query: Query) -> Pool:
        """The candidates that a list is ranked from, with their features."""
        request, _ = self._request(query, self.trained_row(query.user_id), self._filtered(query))
        return self._pool(request)

    def score(self, pool: Pool) -> Floats:
        return self.model.ranker.score(pool.table[self._ranked_by])

    def profile(
        self, user_id: str | None, basket: Rows = NO_ROWS, now: float | None = None
    ) -> Profile:
        entries = self.histories.of_user(user_id) if user_id else NO_ROWS
        return self._profiler.profile(entries, basket, time.time() if now is None else now)

    def trained_row(self, user_id: str | None) -> int | None:
        """None too for a user who was erased after the training."""
        if not user_id or (self._erased and erasure_digest(user_id) in self._erased):
            return None
        return self.model.users.rows.get(user_id)

    def _filtered(self, query: Query) -> Mask:
        """By item row: is eligible and passes the query's filters. It is not to be changed."""
        mask = self.items.eligible
        if query.category:
            mask = mask & self.items.catalogue.in_categories(query.category, len(mask))
        if query.exclude:
            mask = mask.copy()
            mask[self.items.ids.find(query.exclude)] = False
        return mask

    def _is_as_trained(self, query: Query) -> bool:
        """Whether the list that the bundle holds for this user still answers the query."""
        is_plain = not (query.basket or query.similar_to or query.include_seen)
        return self._lists_hold and is_plain and self.histories.is_as_stored(query.user_id or "")

    def _from_bundle(self, user: int, eligible: Mask, k: int) -> _Ranked:
        rows, scores = self.model.lists.rows[user], self.model.lists.scores[user]
        kept = (eligible.take(rows) & (scores > -inf)).nonzero()[0][:k]
        return _Ranked(rows.take(kept).tolist(), scores.take(kept).tolist())

    def _request(self, query: Query, user: int | None, filtered: Mask) -> tuple[Request, Mask]:
        """With the mask of all that this user may be shown."""
        given = [query.similar_to] if query.similar_to else query.basket
        basket = np.array(self.items.ids.find(given), np.int64)
        profile = self.profile(query.user_id, basket, query.now)
        eligible = filtered.copy()
        eligible[profile.disliked] = eligible[basket] = False
        if not query.include_seen:
            eligible[profile.seen] = False
        allowed = eligible & self.items.rankable
        allowed[profile.items] = False
        vector = user_vector(self.model, user, profile, self.items)
        if vector is None and query.similar_to:
            vector = content_direction(self.model, self.items, basket)
        is_similar = query.similar_to is not None and vector is not None
        repeatable = eligible[profile.items]
        return Request(profile, vector, user, is_similar, allowed, repeatable), eligible

    def _pool(self, request: Request) -> Pool:
        proposals = [signal.propose(request) for signal in self._signals]
        self._marks = with_room(self._marks, len(self.items))
        rows = distinct(np.concatenate([each.candidates for each in proposals]), self._marks)
        table = np.concatenate([each.describe(rows) for each in proposals])
        return Pool(rows, table, request.profile.items)

    def _best_of_pool(self, request: Request, listed: list[int], k: int) -> tuple[Rows, Floats]:
        """The pool's best items after those already `listed`, up to k in all."""
        pool = self._pool(request)
        scores = self.score(pool)
        order = np.argsort(-scores, kind="stable")
        if listed:
            order = order[~np.isin(pool.rows[order], listed, kind="table")]
        best = order[: k - len(listed)]
        return pool.rows[best], scores[best]

    def _fill(self, ranked: _Ranked, request: Request, eligible: Mask, k: int) -> None:
        """Go on past the pool: trained items by the student alone, and then all the others."""
        if len(ranked.rows) == k:
            return
        model, trained, left = self.model, self.items.trained, eligible.copy()
        left[ranked.rows] = False
        wanted = k - len(ranked.rows)
        if request.vector is None:
            rows = model.by_popularity[left[model.by_popularity]][:wanted]
            self._extend(ranked, rows, model.popularity[rows])
        else:
            index = model.directions if request.is_similar else model.index
            self._extend(ranked, *index.search_among(request.vector, wanted, left[:trained]))
        if len(ranked.rows) < k:
            others = trained + np.flatnonzero(left[trained:])
            scores = score_untrained(model, self.items, others, request)
            best = np.argsort(-scores, kind="stable")[: k - len(ranked.rows)]
            self._extend(ranked, others[best], scores[best])

    @staticmethod
    def _extend(ranked: _Ranked, rows: Rows, scores: Floats) -> None:
        """Scores on another scale are lowered as far as keeps the list in order."""
        if ranked.scores and len(scores) and scores[0] > ranked.scores[-1]:
            scores = scores - scores[0] + np.float32(ranked.scores[-1])
        ranked.rows.extend(rows.tolist())
        ranked.scores.extend(scores.tolist())

    def _new_items(
        self, query: Query, user: int | None, vector: Floats | None, eligible: Mask
    ) -> list[int]:
        """Those whose audience the asker is in, fittest first."""
        if not len(self.exposure):
            return []
        users, readiness = self.model.user_vectors, self.model.readiness
        if user is None and vector is None and query.user_id:
            user = crc32(query.user_id.encode()) % len(users)  # a first visit's share
        if user is not None and (vector is None or not query.basket):
            # The trained vector, so that an audience stays as it was counted.
            vector = users[user] * readiness[user]
        if vector is None:
            return []
        rows = self.exposure.contenders().for_vector(vector)
        new: list[int] = rows[eligible[rows]][: query.k // SPACING].tolist()
        return new
