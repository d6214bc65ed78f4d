"""Placing new items in a planted model, with no training and no server."""

import asyncio
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ucc_model.bundle.model import Data, Manifest
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.effects import Effects
from ucc_model.data.events import Event, Events
from ucc_model.data.live_catalogue import ARRIVED, REFRESHED
from ucc_model.ranking.query import Query
from ucc_model.ranking.recommender import Recommender
from ucc_service.runtime.feed import changes_of
from ucc_service.runtime.reach import count_reaches
from ucc_service.runtime.refresh import ItemUpdate, place_all_waiting
from ucc_service.runtime.state import State
from ucc_service.store.records import EventBatch, ItemField
from ucc_trainer.assembly import student_model, text_index
from ucc_trainer.cold.audience import AudienceLesson, with_audience
from ucc_trainer.cold.content import with_content, with_learnt_blend
from ucc_trainer.fitting.job import Fitted
from ucc_trainer.graph import Graph

TASTES = 3
NOW = 4e9
"""Later than any clock, so that nothing fades."""


def planted(users=300, items=90, catalogue=None, lost=()):
    """User and item n have the taste n % 3. A `lost` item has one user, and a wrong vector."""
    rng = np.random.default_rng(0)
    pairs = [
        (user, item)
        for user in range(users)
        for item in rng.permutation(np.arange(user % TASTES, items, TASTES))[: 1 + items // 12]
        if item not in lost
    ]
    events = Events.of(Event(f"u{u}", f"i{i}") for u, i in [*pairs, *((i, i) for i in lost)])
    graph, data = Graph.of(events, Effects()), Data(Manifest(), events, catalogue or Catalogue())

    def vectors(ids):
        centres = np.eye(8)[[int(id_[1:]) % TASTES for id_ in ids]]
        return (centres + rng.normal(0, 0.2, centres.shape)).astype("f")

    fitted = Fitted(None, vectors(graph.user_ids), vectors(graph.item_ids))
    fitted.items[[graph.item_ids.index(f"i{item}") for item in lost]] = np.eye(8)[-1]
    return with_audience(
        student_model(data, graph, fitted, text_index(data, graph)), AudienceLesson()
    )


def add(state, item_id, user_ids=(), type_="purchase", **fields):
    state.apply(ItemField(item_id, *field) for field in fields.items())
    if user_ids:
        events = Events.of(Event(user_id, item_id, type_) for user_id in user_ids)
        state.apply([EventBatch(events, np.zeros(len(events), int))])


def arrive(state, item_id, user_ids=(), **fields):
    add(state, item_id, user_ids, **{ARRIVED: NOW, REFRESHED: NOW, **fields})


def listed(state, query):
    return [entry["item_id"] for entry in state.recommender.recommend(query)]


def holders(state):
    return Counter(item for user in state.model.user_ids for item in listed(state, Query(user)))


def tastes(item_ids):
    return {int(item_id[1:]) % TASTES for item_id in item_ids}


@settings(max_examples=25)
@given(
    users=st.integers(12, 150),
    items=st.sampled_from([4, 12, 19, 22, 25, 40, 200]),
    arrivals=st.lists(
        st.tuples(st.booleans(), st.integers(1, 6), st.none() | st.integers(1, 200)),
        min_size=1,
        max_size=30,
    ),
)
@example(users=300, items=90, arrivals=[(False, 3, None)])
@example(users=1200, items=12, arrivals=[(False, 3, None)] * 12)
def test_reach_is_the_number_of_lists_that_hold_an_item(users, items, arrivals):
    state, rng = State(Recommender(planted(users, items))), np.random.default_rng(0)
    model, names = state.model, []
    for at, (is_trained, count, reach) in enumerate(arrivals):
        names.append(model.item_ids[model.by_popularity[-1 - at % 3]] if is_trained else f"n{at}")
        arrive(state, names[-1], rng.choice(model.user_ids, count).tolist(), reach=reach)
    place_all_waiting(state)
    add(state, names[0], model.user_ids[::4], "seen")
    reaches, found = asyncio.run(count_reaches(state, names)), holders(state)
    assert {name: found[name] for name in names} == pytest.approx(
        dict.fromkeys(names, 0) | reaches, rel=0.1
    )


def test_an_audience_has_the_taste_of_the_first_users():
    state = State(Recommender(planted()))
    arrive(state, "new", ["u0", "u3", "u6"], reach=64)
    place_all_waiting(state)
    shown = [user for user in state.model.user_ids if "new" in listed(state, Query(user))]
    assert (len(shown), tastes(shown)) == (64, {0})


def test_an_id_that_nobody_vouched_for_needs_three_users():
    state, counts = State(Recommender(planted())), []
    for user_id in ("u0", "u0", "u3", "u6"):
        add(state, "tpyo", [user_id])
        place_all_waiting(state)
        counts.append(holders(state)["tpyo"])
    assert [count > 0 for count in counts] == [False, False, False, True]


WORDS = "绿茶茶壶", "花园铁锹", "登山帐篷"
CONTENTS = {
    "titles": ("title", lambda n: f"{WORDS[n % TASTES]}{n}号"),
    "descriptions": (
        "description",
        lambda n: f"It is about {['tea', 'soil', 'tents'][n % TASTES]}.",
    ),
    "vectors": ("vector", lambda n: np.random.default_rng(n).normal(np.eye(99)[n % TASTES], 0.03)),
    "attributes": ("attributes.brand", lambda n: f"brand {n % TASTES}"),
}


def described(kind, lost=()):
    values = {f"i{n}": CONTENTS[kind][1](n) for n in range(90)}
    if kind == "attributes":
        values = Catalogue().attributes.edited((id_, "brand", each) for id_, each in values.items())
    return planted(catalogue=Catalogue(**{kind: values}), lost=lost)


@pytest.mark.parametrize("kind", CONTENTS)
def test_any_content_finds_an_item_its_users_and_ranks_new_items_for_them(kind):
    state = State(Recommender(with_content(with_learnt_blend(described(kind), 0), True)))
    (field, value_of), new = CONTENTS[kind], [f"i{n}" for n in range(90, 102)]
    for item_id in new:
        arrive(state, item_id, reach=20, **{field: value_of(int(item_id[1:]))})
    place_all_waiting(state)
    assert tastes(u for u in state.model.user_ids if "i91" in listed(state, Query(u))) == {1}
    assert tastes(listed(state, Query("u2", k=4, exclude=state.model.item_ids))) == {2}


def test_content_gives_similar_items_to_one_with_few_users_or_none():
    model = described("titles", lost=[4])
    assert len(tastes(listed(State(Recommender(model)), Query(similar_to="i4", k=10)))) > 1
    state = State(Recommender(with_content(model, True)))
    add(state, "unsold", title=WORDS[2])
    assert tastes(listed(state, Query(similar_to="i4", k=10))) == {1}
    assert tastes(listed(state, Query(similar_to="unsold", k=10))) == {2}


def test_a_first_feed_has_no_arrivals_and_the_next_only_its_additions():
    state = State(Recommender(described("titles")))

    def send(count):
        feed = {f"i{n}": ItemUpdate((), {"title": WORDS[n % TASTES]}) for n in range(count)}
        changes = asyncio.run(changes_of(state, feed, is_refresh=False))
        for item_id, change in changes.items():
            add(state, item_id, **change.fields)
        place_all_waiting(state)
        return [item_id for item_id, change in changes.items() if change.fields]

    assert (len(send(200)), list(state.placed)) == (200, [])
    assert send(201) == list(state.placed) == ["i200"]
