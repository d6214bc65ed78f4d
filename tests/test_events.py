"""What events mean, how parts of a history merge, and how they are held out."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ucc_model.data.effects import Effects
from ucc_model.data.events import GUEST, Event, Events, merge
from ucc_model.data.histories import Histories
from ucc_model.data.ids import Vocabulary
from ucc_model.data.standing import standing_effects
from ucc_model.data.visits import visit_numbers
from ucc_trainer.evaluation.split import RANDOM, REPLAY, START, hold_out

TYPES = ["view", "purchase", "add_to_cart", "return", "remove_from_cart", "undo", "dislike", "own"]
EVENTS = st.lists(
    st.builds(
        Event,
        st.sampled_from("ab"),
        st.sampled_from("xyz"),
        st.sampled_from(TYPES),
        st.sampled_from([0.0, 1e9, 2e9]),
        st.sampled_from(["", "1", "2"]),
        st.sampled_from([0.0, 1.0, 3.0]),
    ),
    max_size=30,
)


def listed(events):
    return [events[entry] for entry in range(len(events))]


@pytest.mark.parametrize(
    ("spellings", "effect"),
    [
        ("purchase,View,addToCart,anything", "like"),
        ("undo,Order Refunded,order_refunded,RETURN,remove-from-cart,payment failed", "undo"),
        ("Dislike", "dislike"),
        ("seen,OWN", "seen"),
        ("impression,viewItemList,View Item List", "ignore"),
    ],
)
def test_a_type_has_its_effect_in_any_spelling(spellings, effect):
    assert {str(Effects().of(each)) for each in spellings.split(",")} == {effect}


@pytest.mark.parametrize(
    ("events", "standing"),
    [
        ("purchase return", "ignore ignore"),
        ("purchase*12 return*1", "like ignore"),
        ("purchase purchase return", "like ignore ignore"),
        ("purchase*2 purchase*1 return*3", "ignore ignore ignore"),
        ("return purchase", "ignore like"),
        ("view cart purchase refund", "like like ignore ignore"),
        ("cart purchase remove_from_cart", "ignore like ignore"),
        ("purchase#1 purchase#2 return#1", "ignore like ignore"),
        ("purchase#1 payment_failed#2", "like ignore"),
        ("view purchase dislike", "ignore ignore dislike"),
        ("dislike purchase", "ignore like"),
        ("own impression undo", "seen ignore ignore"),
    ],
)
def test_an_undo_takes_back_the_matching_like(events, standing):
    def parse(word):
        word, _, order_id = word.partition("#")
        type_, _, quantity = word.partition("*")
        return Event("ana", "tea", type_, 0.0, order_id, float(quantity or 0))

    found = standing_effects(Events.of(map(parse, events.split())), Effects())
    names = ["like", "undo", "dislike", "seen", "ignore"]
    assert [names[effect] for effect in found] == standing.split()


@given(EVENTS, st.integers(0, 30))
def test_live_events_have_the_effects_that_a_file_gives_them(events, stored):
    events = sorted(events, key=lambda event: event.time)
    histories = Histories(Vocabulary(), Effects(), {})
    histories.add_stored(Events.of(events[:stored]))
    for event in events[stored:]:
        histories.add_live(Events.of([event]))
        histories.of_user("a")
    histories.of_user("b")
    expected = standing_effects(Events.of(events), Effects())
    assert histories.entries["effect"][: len(events)].tolist() == expected.tolist()


@given(EVENTS, EVENTS)
def test_merging_keeps_every_occurrence_and_doubles_none(first, second):
    merged = merge([Events.of(first), Events.of(second), Events.of(first)])
    counts = [Counter(event[:4] for event in each) for each in (first, second, listed(merged))]
    assert counts[2] == counts[0] | counts[1]
    assert merged.time.tolist() == sorted(merged.time)


def test_a_visit_ends_at_a_gap_and_each_guests_order_is_one():
    events = [("a", 0, ""), ("b", 10, ""), ("a", 1500, ""), ("a", 4000, "")]
    events += [(GUEST, 5000, "1"), (GUEST, 5000, "2"), (GUEST, 5000, "1")]
    found = Events.of(Event(user, "tea", "view", 1e9 + at, order) for user, at, order in events)
    assert visit_numbers(found).tolist() == [1, 0, 1, 2, 3, 4, 3]


@pytest.mark.parametrize("protocol", [REPLAY, RANDOM])
def test_nothing_that_is_asked_about_is_trained_on(protocol):
    rng = np.random.default_rng(0)
    users, items = rng.integers(300, size=(2, 5000)).astype(str).tolist()
    times = (1e9 + rng.integers(10**7, size=5000)) * (protocol == REPLAY)
    events = merge([Events.of(map(Event, users, items, ["view"] * 5000, times))])
    kept, script = hold_out(events, Effects(), seed=0)
    asked = [question for question in script.questions if question.kind == START]
    assert script.protocol == protocol and len(asked) > 200
    if protocol == REPLAY:
        assert len(kept) + len(script.events) == len(events)
        assert kept.time.max() <= min(question.time for question in asked)
        for question in asked:  # its own visit comes next
            assert script.events[question.after][:2] == (question.user_id, question.wanted[0])
    else:
        held = {(question.user_id, item) for question in asked for item in question.wanted}
        trained = {event[:2] for event in listed(kept)}
        assert not held & trained and held | trained == set(zip(users, items, strict=True))
