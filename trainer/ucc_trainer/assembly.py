"""Puts a `Model` together from fitted vectors, and adds its signals and its stored lists."""

from dataclasses import replace
from math import inf

import numpy as np

from ucc_model.arrays import Lists, unit
from ucc_model.bundle.model import Data, Model, StoredLists
from ucc_model.data.effects import Effects
from ucc_model.data.seen import SeenRules
from ucc_model.data.text import TextIndex
from ucc_model.ranking.index import Index
from ucc_model.ranking.query import Query
from ucc_model.ranking.recommender import Recommender
from ucc_model.ranking.signal import Training, known_signals
from ucc_trainer.fitting.job import Fitted
from ucc_trainer.graph import Graph

STORED_LIST_LENGTH = 100


def text_index(data: Data, graph: Graph) -> TextIndex:
    return TextIndex.build(list(map(data.catalogue.text, graph.item_ids)))


def student_model(data: Data, graph: Graph, fitted: Fitted, text: TextIndex) -> Model:
    """It ranks by the inner product alone, with exact search."""
    nobody = Lists(np.zeros(len(graph.item_ids) + 1, np.int32), np.zeros(0, np.int32))
    return Model(
        data,
        graph.user_ids,
        graph.item_ids,
        unit(fitted.users),
        Index(fitted.items),
        Index(unit(fitted.items)),
        graph.liked,
        nobody,
        text,
    )


def with_fast_index(model: Model) -> Model:
    return replace(model, index=Index.for_requests(model.item_vectors, model.user_vectors))


def with_signals(model: Model, graph: Graph, names: list[str] | None = None) -> Model:
    """With the named signals, or else with all that suit the data."""
    has_text = bool(len(model.text.weights))
    training = Training(graph.observed, graph.baskets(), model.has_clock, has_text)
    signals = known_signals()
    names = names or [name for name, signal in signals.items() if signal.suits(training)]
    return replace(model, signals={name: signals[name].fit(training) for name in names})


def with_stored_lists(model: Model, effects: Effects, rules: SeenRules) -> Model:
    """Only if a list cannot change until its user does something."""
    events = model.data.events
    lasting = (rules.seconds(each, effects.of(each)) in (0, inf) for each in events.types)
    if model.has_clock or (events.time.any() and not all(lasting)):
        return model
    recommender = Recommender(model, effects=effects, seen_rules=rules)
    recommender.items.show_all_trained()  # hidden and unlisted items are left out at each read
    shape = len(model.user_ids), STORED_LIST_LENGTH
    rows, scores = np.zeros(shape, np.int32), np.full(shape, -inf, np.float32)
    for user, user_id in enumerate(model.user_ids):
        pool = recommender.pool(Query(user_id))
        pool_scores = recommender.score(pool)
        best = np.argsort(-pool_scores, kind="stable")[:STORED_LIST_LENGTH]
        rows[user, : len(best)], scores[user, : len(best)] = pool.rows[best], pool_scores[best]
    types = {each: StoredLists.meaning(each, effects, rules) for each in events.types}
    return replace(model, lists=StoredLists(rows, scores, types))
