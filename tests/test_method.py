"""The NumPy side of the method, against small dense calculations."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from ucc_model import arrays
from ucc_model.arrays import top_columns, unit
from ucc_model.cold.content_map import ContentMap
from ucc_model.cold.exposure import LEVELS_PER_HALVING, find_audiences
from ucc_model.data.cooccurrence import RIDGE, find_neighbours, regress_neighbours
from ucc_model.data.popularity import is_cold, popularity_groups
from ucc_model.data.text import Text, TextIndex
from ucc_model.graph.augmentation import strong_graph, weak_graph
from ucc_model.graph.generation import generate, mean_scores, tapered_budgets
from ucc_trainer.evaluation.metrics import score_lists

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


@pytest.mark.parametrize(
    ("known", "alike", "other"),
    [
        (Text("Blue teapot"), Text("TEAPOTS"), Text("Saw")),
        (Text("陶瓷茶壶套装"), Text("玻璃茶壶"), Text("不锈钢锯")),
        (Text("กาน้ำชาเซรามิก"), Text("ถ้วยน้ำชา"), Text("ค้อน")),
        (Text(categories=["Tools"]), Text(categories=["tools"]), Text("Tea")),
        (Text(description="日本製の急須です"), Text("急須"), Text("鋸")),
        (Text(traits=["brand=Acme"]), Text(traits=["brand=acme"]), Text(traits=["maker=acme"])),
    ],
)
def test_content_is_matched_in_any_script_and_field(known, alike, other):
    index = TextIndex.build([known, Text("Rug"), Text()])
    cosines = (index.vectors([alike, other, Text()]) @ index.by_item().T).toarray()
    assert (cosines > 0).nonzero() == ([0], [0])


def test_the_content_map_solves_a_ridge_regression():
    texts, degrees = unit(KNOWN.astype("f")), np.arange(1, 13)
    trust, targets = degrees / (degrees + 5), np.column_stack([unit(ITEMS), np.log(degrees)])
    mean = np.average(targets, 0, trust)
    dual = np.linalg.solve(texts @ texts.T + np.diag(1 / trust), targets - mean)
    terms = EDGES.multiply(texts).tocsr()
    found = np.column_stack(ContentMap.fit(terms, unit(ITEMS), degrees).predict(terms))
    has_terms = KNOWN.any(axis=1)
    assert np.allclose(found[has_terms], (texts @ texts.T @ dual + mean)[has_terms], atol=0.01)


def test_recall_and_ndcg_by_hand():
    lists, hits = np.array([[0, 1, 2], [3, 0, -1]]), np.array([[1, 0, 1], [0, 1, 0]], bool)
    scores = score_lists(lists, hits, np.array([4, 1]), groups=np.array([0, 5, 9, 9, 9]))
    first = (1 + 1 / np.log2(4)) / (1 + 1 / np.log2(3) + 1 / np.log2(4))
    assert scores.recall.value == pytest.approx((2 / 4 + 1 / 1) / 2)
    assert scores.ndcg.value == pytest.approx((first + 1 / np.log2(3)) / 2)
    assert scores.cold_recall == pytest.approx((1 / 4 + 1 / 1) / 2)
    assert scores.coverage.value == 4 / 5


def test_an_audience_is_the_nearest_users_who_have_not_met_the_item():
    sizes = np.array([1, 5, 1000] * 4)
    audiences = find_audiences(unit(ITEMS), unit(USERS), EDGES, sizes, [False] * 12)
    cosines = unit(ITEMS) @ unit(USERS).T * ~KNOWN
    for audience, row, size in zip(audiences, cosines, sizes, strict=True):
        assert (row > audience.cutoffs[0]).sum() == audience.size == min(size, (row > 0).sum())
        assert (row > audience.cutoffs[LEVELS_PER_HALVING]).sum() == -(-audience.size // 2)
