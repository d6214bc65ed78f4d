"""The NumPy side of the method, against small dense calculations."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from ucc_model import arrays
from ucc_model.arrays import Lists, top_columns, unit
from ucc_model.cold.placement import lengths_for_reach
from ucc_model.data.history import DISLIKE, History, merge
from ucc_model.data.popularity import is_cold, popularity_groups, with_length_power
from ucc_model.data.text import TextIndex
from ucc_model.graph.augmentation import strong_graph, weak_graph
from ucc_model.graph.generation import generate, mean_scores, tapered_budgets
from ucc_model.signals.neighbours import RIDGE, find_neighbours, regress_neighbours
from ucc_model.signals.user_vectors import lean_to_crowd, lean_to_recent
from ucc_trainer.evaluation.metrics import score_lists
from ucc_trainer.evaluation.split import split

RNG = np.random.default_rng(0)
USERS, ITEMS = RNG.normal(size=(40, 4)), RNG.normal(size=(12, 4))
KNOWN = RNG.random((12, 40)) < 0.3
EDGES = sp.csr_array(KNOWN.astype(np.float32))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 100)


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@given(st.integers(1, 900), st.integers(1, 40))
def test_top_columns_is_a_full_sort(width, k):
    scores = np.random.default_rng(width).normal(size=(3, width))
    assert np.array_equal(top_columns(scores, k), np.argsort(-scores)[:, :k])


def test_eq2_to_4_as_printed():
    d = np.array([[abs(cosine(user, item)) for user in USERS] for item in ITEMS])
    mean_score = np.array([np.mean([user @ item for user in USERS]) for item in ITEMS])
    expected = (d > 3 * mean_score[:, None]) & ~KNOWN
    found = generate(unit(ITEMS), unit(USERS), EDGES, np.full(12, 40), 3, mean_scores(ITEMS, USERS))
    assert np.array_equal(found.toarray(), expected)


def test_generation_takes_the_most_certain_unseen_users_within_budget():
    budgets = np.arange(12)
    found = generate(unit(ITEMS), unit(USERS), EDGES, budgets, alpha=1.5).toarray()
    for item, budget in enumerate(budgets):
        d = np.array([cosine(user, ITEMS[item]) for user in USERS])
        passed = [u for u in np.argsort(-d) if d[u] > 1.5 * abs(d).mean() and not KNOWN[item, u]]
        assert set(found[item].nonzero()[0]) == set(passed[:budget])


def test_budgets_taper_from_cold_to_warm():
    assert tapered_budgets(np.array([60, 10, 0, 30]), most=5, until=0.5).tolist() == [0, 4, 0, 1]


def test_groups_hold_equal_numbers_of_interactions():
    degrees = np.array([10] * 9 + [1] * 10)
    assert np.bincount(popularity_groups(degrees), degrees).tolist() == [10] * 10
    assert degrees[is_cold(degrees)].sum() == 20


def test_a_length_power_keeps_directions():
    items = np.array([[0, 4], [9, 0], [0, 0]], np.float32)
    assert np.allclose(with_length_power(items, 0.5), [[0, 2], [3, 0], [0, 0]])


def test_eq5_masks_edges():
    mask = np.random.default_rng(1).random(EDGES.nnz) >= 0.25
    expected = np.zeros(KNOWN.shape)
    expected[KNOWN] = mask
    assert np.array_equal(weak_graph(EDGES, 0.25, np.random.default_rng(1)).toarray(), expected)
    assert np.array_equal(EDGES.toarray(), KNOWN)


def test_eq6_adds_edges():
    generated = generate(unit(ITEMS), unit(USERS), EDGES, np.full(12, 2), 1)
    assert np.array_equal(
        strong_graph(EDGES, generated).toarray(), KNOWN | (generated.toarray() > 0)
    )


def test_a_length_reaches_exactly_its_audience():
    floors, wanted = np.random.default_rng(2).uniform(0.5, 2, 40), np.array([1, 5, 1000] * 4)
    lengths, reaches = lengths_for_reach(unit(ITEMS), unit(USERS), floors, EDGES, wanted)
    entered = ((unit(ITEMS) * lengths[:, None]) @ unit(USERS).T > floors) & ~KNOWN
    assert np.array_equal(entered.sum(1), reaches)
    assert np.array_equal(reaches[wanted < 1000], wanted[wanted < 1000])


def test_neighbours_are_weighted_cosines():
    weighted = KNOWN / KNOWN.sum(1, keepdims=True) ** 0.375 / KNOWN.sum(0).clip(1) ** 0.5
    similar = weighted.T @ weighted * (1 - np.eye(40))
    found = find_neighbours(EDGES, 5)
    assert np.allclose(found.weights, -np.sort(-similar)[:, :5], atol=1e-6)
    voted = found.weights > 0
    assert np.allclose(np.take_along_axis(similar, found.rows, 1)[voted], found.weights[voted])


def test_regressed_neighbours_solve_a_ridge_regression():
    x = KNOWN / KNOWN.sum(1, keepdims=True) ** 0.3
    x /= np.sqrt(np.mean(x[KNOWN] ** 2))
    ridge, others = RIDGE * (x * x).sum(0).mean() ** 0.5, x[:, 1:]
    to_first = np.linalg.solve(others.T @ others + ridge * np.eye(39), others.T @ x[:, 0])
    found = regress_neighbours(EDGES, 100)
    assert np.allclose((found.weights * (found.rows == 0)).sum(1)[1:], to_first.clip(0), atol=1e-5)


def test_recency_halves_the_weight_of_each_older_item():
    leaned = lean_to_recent(USERS[:1], ITEMS, Lists(np.array([0, 2]), np.array([7, 3])), 0.5, 1)
    expected = unit(unit(USERS[0]) + 0.5 * unit(unit(ITEMS[7]) / 2 + unit(ITEMS[3])))
    assert np.allclose(leaned[0], expected)


def test_a_user_with_fewer_items_leans_further_to_the_crowd():
    leaned = lean_to_crowd(np.eye(2), Lists(np.array([0, 1, 5]), np.arange(5)), crowd=2)
    assert np.allclose(leaned, unit(np.eye(2) + np.array([[2 / 1], [2 / 4]]) * 0.5**0.5))


def test_text_finds_plurals_other_scripts_and_categories():
    index = TextIndex.build([("Blue teapot", []), ("緑茶の急須", []), ("Saw", ["Tools"]), ("", [])])
    rows, cosines = index.nearest([("TEAPOTS", []), ("緑茶の葉", []), ("", ["tools"]), ("", [])], 1)
    assert rows[:3, 0].tolist() == [0, 1, 2]
    assert (cosines[:, 0] > 0).tolist() == [True, True, True, False]


def test_recall_and_ndcg_by_hand():
    lists, hits = np.array([[0, 1, 2], [3, 0, -1]]), np.array([[1, 0, 1], [0, 1, 0]], bool)
    scores = score_lists(lists, hits, np.array([4, 1]), groups=np.array([0, 5, 9, 9, 9]))
    first = (1 + 1 / np.log2(4)) / (1 + 1 / np.log2(3) + 1 / np.log2(4))
    assert scores.recall.value == pytest.approx((2 / 4 + 1 / 1) / 2)
    assert scores.ndcg.value == pytest.approx((first + 1 / np.log2(3)) / 2)
    assert scores.cold_recall == pytest.approx((1 / 4 + 1 / 1) / 2)
    assert scores.coverage.value == 4 / 5


EVENTS = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.sampled_from("defghijklmnop"),
        st.sampled_from(["view", "buy", DISLIKE]),
        st.integers(0, 30),
    ),
    max_size=60,
)


@given(EVENTS)
def test_merging_ignores_order_and_keeps_each_key_once(events):
    def entries(history):
        columns = zip(history.user, history.item, history.type, history.last, strict=True)
        return [
            (history.user_ids[u], history.item_ids[i], history.types[t], at)
            for u, i, t, at in columns
        ]

    merged = entries(merge([History.of(events[:5]), History.of(events[5:])]))
    assert merged == entries(merge([History.of(events[::-1])]))
    latest = {event[:3]: event for event in sorted(events)}
    assert sorted(merged) == sorted(latest.values())


@given(EVENTS)
def test_a_split_holds_out_the_latest_and_no_pair_twice(events):
    liked = merge([History.of(events)]).liked()
    parts = split(liked, seed=0, with_earlier=True)
    for user in range(len(liked)):
        kept, latest, earlier = (
            part[user].tolist() for part in (parts.kept, parts.latest, parts.earlier)
        )
        assert kept
        assert sorted(kept + latest + earlier) == sorted(set(liked[user]))
        assert latest == liked[user].tolist()[len(kept + earlier) :]
