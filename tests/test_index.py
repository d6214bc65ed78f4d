"""The approximate index, and generation through it, against brute force."""

import numpy as np
import pytest
import scipy.sparse as sp

from ucc_model.arrays import unit
from ucc_model.graph.generation import generate
from ucc_model.ranking.index import Index
from ucc_trainer.pipeline import search_by_index

RNG = np.random.default_rng(0)
CENTRES = RNG.normal(size=(60, 16))


def clustered(count):
    return (CENTRES[RNG.integers(60, size=count)] + 0.5 * RNG.normal(size=(count, 16))).astype("f")


VECTORS, QUERIES = clustered(25_000), clustered(1500)
EXACT = QUERIES[:200] @ VECTORS.T


@pytest.fixture(scope="module")
def approximate():
    built = Index.build(VECTORS, QUERIES[200:])
    assert len(built.sketch) and built.agreement >= 0.995
    return built


def test_it_agrees_with_brute_force_and_scores_exactly(approximate):
    rows, scores = approximate.search(QUERIES[:200], 20)
    best = np.argpartition(-EXACT, 20)[:, :20]
    assert (best[:, :, None] == rows[:, None]).any(2).mean() >= 0.99
    assert np.allclose(scores, np.take_along_axis(EXACT, rows, 1), atol=1e-4)


def test_the_index_for_requests_agrees_on_mixed_baskets():
    baskets = unit(VECTORS[:900]).reshape(300, 3, 16).sum(1)
    rows, _ = Index.for_requests(VECTORS, QUERIES).search(baskets, 20)
    best = np.argpartition(-baskets @ VECTORS.T, 20)[:, :20]
    assert (best[:, :, None] == rows[:, None]).any(2).mean() >= 0.99


def test_a_search_deeper_than_the_probed_lists_is_still_full(approximate):
    rows, _ = approximate.search(QUERIES[:2], 10**6)
    assert np.array_equal(np.sort(rows), np.tile(np.arange(len(VECTORS)), (2, 1)))


@pytest.mark.parametrize("allowed", [0, 12, 9000])
def test_a_filter_gives_a_full_list(approximate, allowed):
    rows, _ = approximate.search_among(QUERIES[0], 20, np.arange(len(VECTORS)) < allowed)
    assert np.array_equal(rows, np.argsort(-EXACT[0, :allowed])[:20])


def test_a_narrow_filter_is_scanned_and_holds_the_exact_best(approximate):
    few, allowed = np.arange(0, len(VECTORS) + 100, 20), np.ones(len(VECTORS) + 100, bool)
    allowed[::40] = False
    rows = few[allowed[few] & (few < len(VECTORS))]
    for query, scores in zip(QUERIES[:50], EXACT[:50], strict=True):
        found = approximate.candidates(query, 60, allowed, few, spare=0)
        assert len(found) == 60
        assert set(rows[np.argsort(-scores[rows])[:20]]) <= set(found) <= set(rows)


def test_generation_through_it_finds_the_same_edges():
    items, users = unit(QUERIES), unit(VECTORS)
    nobody = sp.csr_array((len(items), len(users)), dtype="f")
    known = generate(items, users, nobody, np.full(len(items), 2), 1)
    arguments = items, users, known, np.full(len(items), 3), 1
    exact = generate(*arguments)
    found = generate(*arguments, search=search_by_index)
    assert (found * exact).sum() >= 0.99 * exact.nnz == 0.99 * found.nnz
    assert (found * known).sum() == 0
