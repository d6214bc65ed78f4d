"""The one way to a list: filter, retrieve, score, and apply the rules.

HTTP, the export, `ucc evaluate`, validation and the search all ask a `Recommender`.
"""

import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from math import inf
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ucc_model.arrays import NO_ROWS, Floats, Mask, Rows, with_room
from ucc_model.bundle.model import Data, Model
from ucc_model.cold.by_content import content_direction
from ucc_model.cold.exposure import SPACING, Exposure, give_places
from ucc_model.data.clock import Likes
from ucc_model.data.effects import Effects
from ucc_model.data.events import Events
from ucc_model.data.histories import Histories
from ucc_model.data.ids import erasure_digest
from ucc_model.data.seen import SeenRules
from ucc_model.lists.arrivals import Arrivals
from ucc_model.lists.buy_again import OwnItems
from ucc_model.lists.details import Reasons, add_fields
from ucc_model.lists.together import Together
from ucc_model.lists.trending import Trending
from ucc_model.ranking.eligibility import Eligibility, Filtered, less_what_is_had
from ucc_model.ranking.entries import entries_of
from ucc_model.ranking.fallbacks import fallbacks, nearest_items
from ucc_model.ranking.filters import Filters
from ucc_model.ranking.profile import KeptOff, Profile, Profiler
from ucc_model.ranking.query import Entry, Query
from ucc_model.ranking.rules import Rules
from ucc_model.ranking.selection import distinct, inner_products
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.shortlists import LENGTH, Shortlist, Shortlists
from ucc_model.ranking.signal import Request, feature_names, known_signals
from ucc_model.ranking.stages import Ranked, Scored, Stage, best_of, in_order, shortlist
from ucc_model.ranking.user_vectors import user_vector

RANKED_WHOLE = 60
"""A filter that keeps no more items than this needs no search for candidates."""


class Pool(NamedTuple):
    rows: Rows
    """Every signal's candidates, once each."""
    table: Floats
    """(features, rows), in the order of `Recommender.features`."""
    liked: Rows
    """The items of the user's profile, which the features rest on."""


class _Ranking(NamedTuple):
    stages: list[Stage]
    source: str
    companions: Collection[int] = ()
    """The rows that went into the same baskets, in a list of those."""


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
        self._signals = {
            name: known_signals()[name](arrays, model, self.items)
            for name, arrays in model.signals.items()
        }
        self.features = feature_names(list(model.signals))
        self._ranked_by = model.ranker.rows_in(self.features)
        self._marks: Mask = np.zeros(0, bool)
        self._own_items = OwnItems(model.repeat_ranker, self._signals)
        self.filters = Filters(self.items)
        self._eligibility = Eligibility(self.items, self.filters, self.histories)
        self._trending = Trending()
        self._together = Together(self.histories, self._trending)
        self._arrivals = Arrivals(self.items, self.histories)

        def erased_since(data: Data) -> set[str]:
            return {who for who, at in (erased or {}).items() if at > data.manifest.log_position}

        self._erased = erased_since(model.data)
        events = self.data.events.without(dict.fromkeys(erased_since(self.data), inf), inf)
        stored = self.histories.add_stored(events)
        # The spare last entry stands for all the users who come later.
        rows = [model.users.rows.get(user_id, -1) for user_id in self.histories.users.ids]
        self._trained_rows = np.array([*rows, -1])
        self._observe(stored)
        self._usual_gap = self.histories.clock.usual_gap() if model.has_clock else inf
        self._profiler = Profiler(self.histories, self._usual_gap)
        self.set_seen_rules(seen_rules or SeenRules())

    def before_any_event(self) -> "Recommender":
        """One with the same model and catalogue, into which the history can be played again."""
        data, histories = replace(self.data, events=Events.of(())), self.histories
        earlier = Recommender(self.model, data, histories.effects, histories.seen_rules)
        earlier._profiler = Profiler(earlier.histories, self._usual_gap)
        return earlier

    # Changes

    def add_events(self, events: Events) -> None:
        self._observe(self.histories.add_live(events))

    def erase(self, digest: str) -> None:
        """Trends keep the user's part until the recommender is made anew."""
        self._erased.add(digest)
        self._shortlists = Shortlists()
        self.histories.erase(digest)

    def set_seen_rules(self, rules: SeenRules) -> None:
        self.histories.set_seen_rules(rules)
        self._shortlists = Shortlists()
        self._lists_hold = (
            self.data.events is self.model.data.events
            and self.model.lists.holds_under(self.histories.effects, rules)
        )

    def _observe(self, likes: Likes) -> None:
        likes = likes._replace(trained_user=self._trained_rows.take(likes.user, mode="clip"))
        self.items.observe(likes)
        self._trending.observe(likes, len(self.items))
        self._together.observe(likes, len(self.items))
        for signal in self._signals.values():
            signal.observe(likes)

    # Lists

    def recommend(self, query: Query) -> list[Entry]:
        """Exactly min(k, eligible) distinct items after the offset, unless `max_per` leaves fewer.

        Raises `QueryError` for a filter, rule or field that the catalogue cannot answer.
        """
        user, count = self.trained_row(query.user_id), query.offset + query.k
        filtered, rules = self._eligibility.of(query), self._rules(query)
        start = self._shortlist(query, user)
        if start and not (rules or query.explain):
            rows, scores = start.best(filtered.mask, count)
            if len(rows) == count:
                ranked = Ranked(rows.tolist(), scores.tolist())
                new = self._new_items(query, user, start.vector, filtered.mask, count)
                give_places(*ranked, new)
                sources = dict.fromkeys(new, "new")
                return entries_of(query, ranked, start.source, sources, self.items, self.filters)

        request, eligible = self._request(query, user, filtered, without_variants=True)
        stages, source, companions = self._ranking(query, request, eligible)
        if start:
            stages.insert(0, start.best)
        if rules:
            new = self._new_items(query, user, request.vector, eligible, len(eligible))
            ranked = rules.arrange(stages, eligible, new, count)
            new = rules.placed_as_new
        else:
            ranked = best_of(stages, eligible, count)
            new = self._new_items(query, user, request.vector, eligible, count)
            give_places(*ranked, new)
        sources = dict.fromkeys(companions, "together") | dict.fromkeys(new, "new")
        sources |= dict.fromkeys(rules.pinned if rules else (), "pinned")
        entries = entries_of(query, ranked, source, sources, self.items, self.filters)
        if query.explain:
            is_shop = bool(self.histories.is_purchase.any())
            Reasons(self.model, self.items, request.profile.items, is_shop).add(entries)
        return entries

    def check(self, query: Query) -> None:
        """Raises the `QueryError` that `recommend` would."""
        self._eligibility.of(query)
        self._rules(query)
        add_fields([], query.fields, self.items, self.filters)

    def pool(self, query: Query) -> Pool:
        """The candidates that a list is ranked from, with their features."""
        user = self.trained_row(query.user_id)
        return self._pool(*self._request(query, user, self._eligibility.of(query)))

    def score(self, pool: Pool) -> Floats:
        return self.model.ranker.score(pool.table[self._ranked_by])

    def profile(
        self, user_id: str | None, basket: Rows = NO_ROWS, now: float | None = None
    ) -> Profile:
        entries = self.histories.of_user(user_id) if user_id else NO_ROWS
        return self._profiler.profile(entries, basket, time.time() if now is None else now)

    @property
    def erasures(self) -> int:
        """At most this many of the model's users have been erased."""
        return len(self._erased)

    def trained_row(self, user_id: str | None) -> int | None:
        """None too for a user who was erased after the training."""
        if not user_id or (self._erased and erasure_digest(user_id) in self._erased):
            return None
        return self.model.users.rows.get(user_id)

    def _rules(self, query: Query) -> Rules | None:
        if query.max_per or query.boost or query.bury or query.pin or self.filters.has_variants:
            return Rules(query, self.filters, self.items)
        return None

    def _shortlist(self, query: Query, user: int | None) -> Shortlist | None:
        """The start of the ranking with no filter or rule: the bundle's, a kept one, or a new one.

        None where the query is better ranked by itself.
        """
        if query.kind != "recommend" or query.basket or query.among is not None:
            return None
        user_id, stored = query.user_id or "", self.model.lists
        is_stored = self._lists_hold and not (query.similar_to or query.include_seen)
        if user is not None and is_stored and self.histories.is_as_stored(user_id):
            return Shortlist(stored.rows[user], stored.scores[user], "personal")
        if query.where or query.category:
            return None

        latest = self.histories.latest_entry(user_id)
        is_known = user is not None or latest >= 0
        key = query.user_id if is_known else None, query.similar_to, query.include_seen
        # With a clock, everyone's events move everyone's lists.
        shared_version = self.items.version + self.model.has_clock * len(self.histories)
        if query.now is None and (kept := self._shortlists.get(key, shared_version, latest)):
            return kept
        plain = Query(key[0], similar_to=key[1], include_seen=key[2], now=query.now)
        unfiltered = self._eligibility.of(plain)
        request, eligible = self._request(plain, user, unfiltered, without_variants=True)
        rows, scores = self._ranked_pool(plain, request, eligible)
        until = (self._kept_off(plain) if plain.similar_to else request.profile.kept_off).until
        start = rows[:LENGTH].astype(np.int32), scores[:LENGTH].copy()
        made = Shortlist(*start, self._source(request), request.vector, until)
        if query.now is None:
            self._shortlists.put(key, latest, made)
        return made

    def _request(
        self, query: Query, user: int | None, filtered: Filtered, without_variants: bool = False
    ) -> tuple[Request, Mask]:
        """With the mask of all that this user may be shown.

        Args:
            without_variants: The variants of what is seen or in the basket are left out too.
        """
        given = [query.similar_to] if query.similar_to else query.basket
        basket = np.array(self.items.ids.find(given), np.int64)
        profile = self.profile(query.user_id, basket, query.now)
        variants = self.filters if without_variants else None
        eligible = less_what_is_had(filtered.mask, query, basket, profile.kept_off, variants)
        is_about_items = query.similar_to is not None or query.kind == "together"
        if is_about_items and query.user_id and query.kind != "buy-again":
            user, profile = None, self.profile(None, basket, query.now)
        allowed = eligible & self.items.rankable
        allowed[profile.items] = False
        needs_taste = query.kind in ("recommend", "together")
        vector = user_vector(self.model, user, profile, self.items) if needs_taste else None
        if vector is None and is_about_items and needs_taste:
            vector = content_direction(self.model, self.items, basket)
        is_similar = is_about_items and vector is not None
        repeatable, has_pool = eligible[profile.items], _is_ranked_whole(query, filtered)
        request = Request(
            profile, vector, user, is_similar, allowed, repeatable, filtered.few, has_pool
        )
        return request, eligible

    def _ranking(self, query: Query, request: Request, eligible: Mask) -> _Ranking:
        if query.kind == "trending":
            return _Ranking(self._trending.stages(), "trending")
        if query.kind == "new":
            return _Ranking(self._arrivals.stages(), "latest")
        rest = fallbacks(self.model, self.items, request)
        if query.kind == "buy-again":
            return _Ranking([shortlist(partial(self._own_items.in_order, request)), *rest], "again")

        source = self._source(request)
        if query.kind == "together":
            found = self._leaning(query, self._together.best(request.profile.items))
            stages = [shortlist(lambda: found), nearest_items(self.model, request), *rest]
            return _Ranking(stages, source, found[0].tolist())
        ranked_pool = partial(self._ranked_pool, query, request, eligible)
        return _Ranking([shortlist(ranked_pool), *rest], source)

    def _source(self, request: Request) -> str:
        if request.vector is None and not (self.model.has_clock and len(request.profile.items)):
            return "popular"
        return "similar" if request.is_similar else "personal"

    def _ranked_pool(self, query: Query, request: Request, eligible: Mask) -> Scored:
        pool = self._pool(request, eligible)
        found = in_order(pool.rows, self.score(pool))
        return self._leaning(query, found) if query.similar_to else found

    def _pool(self, request: Request, eligible: Mask) -> Pool:
        proposals = [signal.propose(request) for signal in self._signals.values()]
        if request.has_pool and request.few is not None:
            rows = request.few[eligible[request.few] & self.items.rankable[request.few]]
        else:
            self._marks = with_room(self._marks, len(self.items))
            rows = distinct(np.concatenate([each.candidates for each in proposals]), self._marks)
        table = np.concatenate([each.describe(rows) for each in proposals])
        return Pool(rows, table, request.profile.items)

    def _leaning(self, query: Query, found: Scored) -> Scored:
        """A list about an item, with those that suit the user moved up as a boost would."""
        if not query.user_id:
            return found
        profile = self.profile(query.user_id, now=query.now)
        vector = user_vector(self.model, self.trained_row(query.user_id), profile, self.items)
        if vector is None:
            return found
        rows, scores = found
        factors = np.exp(inner_products(self.model.directions.vectors, rows, vector))
        return rows[np.argsort(np.arange(1, len(rows) + 1) / factors, kind="stable")], scores

    def _new_items(
        self, query: Query, user: int | None, vector: Floats | None, eligible: Mask, count: int
    ) -> list[int]:
        """Those whose audience the asker is in, fittest first, for a list of `count`."""
        if not len(self.exposure) or query.kind != "recommend":
            return []
        user = None if query.similar_to and vector is not None else user
        users, readiness = self.model.user_vectors, self.model.readiness
        contenders = self.exposure.contenders()
        if user is None and vector is None and query.user_id:
            user = crc32(query.user_id.encode()) % len(users)  # a first visit's share
        if user is not None and (vector is None or not query.basket):
            new = contenders.for_user(user, users, readiness)
        else:
            new = [] if vector is None else contenders.for_vector(vector).tolist()
        if not new:
            return []
        barred = self._kept_off(query).rows(query.include_seen)
        barred.update(self.items.ids.find([query.similar_to or ""]))
        return [row for row in new if eligible[row] and row not in barred][: count // SPACING]

    def _kept_off(self, query: Query) -> KeptOff:
        entries = self.histories.of_user(query.user_id) if query.user_id else NO_ROWS
        return self._profiler.kept_off(entries, time.time() if query.now is None else query.now)


def _is_ranked_whole(query: Query, filtered: Filtered) -> bool:
    """Whether all the items that pass the filters make up the pool."""
    if query.among is not None or query.kind == "buy-again":
        return True
    is_filtered = bool(query.where or query.category)
    return is_filtered and filtered.few is not None and len(filtered.few) <= RANKED_WHOLE
