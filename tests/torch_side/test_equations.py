"""Each equation that needs torch, against a small dense calculation and against autograd."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from ucc_model.graph import kernels, losses
from ucc_model.graph.adjacency import Adjacency, EdgeList
from ucc_model.graph.hardware import Hardware
from ucc_model.graph.lightgcn import LightGCN
from ucc_model.graph.momentum import accumulate_teacher
from ucc_model.graph.spectral import SPARE_COLUMNS, spectral_start

USERS, ITEMS = 6, 8
EXACT = Hardware(torch.device("cpu"), torch.float64, torch.float64)
LIKES = torch.as_tensor(np.random.default_rng(0).random((USERS, ITEMS)) < 0.4).double()
EDGES = sp.csr_array(LIKES.float().numpy())


def dense_adjacency(likes=LIKES):
    users, items = likes.shape
    a = torch.zeros(users + items, users + items, dtype=torch.float64)
    a[:users, users:], a[users:, :users] = likes, likes.T
    scale = a.sum(1).clamp(min=1) ** -0.5
    return scale[:, None] * a * scale


def random_table(seed=0, rows=USERS + ITEMS):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(rows, 5, dtype=torch.float64, generator=generator).requires_grad_()


def assert_same_with_gradients(ours, plain, *inputs):
    assert_close(ours, plain, atol=1e-6, rtol=1e-5)
    probe = torch.linspace(-1, 2, ours.numel(), dtype=ours.dtype).view(ours.shape)
    gradients = [torch.autograd.grad(each, inputs, probe) for each in (ours, plain)]
    assert_close(*gradients, atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize(("layers", "ego"), [(1, 1.0), (2, 1.0), (3, 0.0), (3, 0.5)])
def test_lightgcn_and_its_backward_pass(layers, ego):
    table, a = random_table(), dense_adjacency()
    plain = ego * table + sum(a.matrix_power(n) @ table for n in range(1, layers + 1))
    ours = LightGCN(Adjacency(EDGES, EXACT), layers, ego)(table)
    assert_same_with_gradients(ours, plain / (layers + ego), table)


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e9])
def test_fp16_propagation_neither_underflows_nor_overflows(scale):
    table = random_table().detach()
    half = Hardware(torch.device("cpu"), sparse=torch.float16)
    ours = LightGCN(Adjacency(EDGES, half), 2)(table.float() * scale) / scale
    assert_close(ours.double(), LightGCN(Adjacency(EDGES, EXACT), 2)(table), atol=3e-3, rtol=0)


def test_directions():
    table = random_table()
    assert_same_with_gradients(kernels.directions(table), F.normalize(table), table)


def test_eq7_with_one_block_is_the_printed_sum():
    weak, strong, tau = random_table(1), random_table(2), 0.2
    similar = (F.cosine_similarity(weak[:, None], strong[None], dim=2) / tau).exp()
    printed = -(similar.diag() / similar.sum(1)).log().sum()
    block = torch.randperm(len(weak))[None]
    ours = losses.consistency_loss(F.normalize(weak), F.normalize(strong), block, tau, EXACT.dense)
    assert_same_with_gradients(ours, printed / len(weak), weak, strong)


def test_eq7_in_blocks_and_chunks(monkeypatch):
    monkeypatch.setitem(kernels.CHUNK_CELLS, "cpu", 1)
    weak, strong, blocks = random_table(1), random_table(2), torch.randperm(14).view(2, 7)
    logits = F.normalize(weak)[blocks] @ F.normalize(strong)[blocks].mT / 0.2
    plain = F.cross_entropy(logits.flatten(0, 1), torch.arange(7).repeat(2))
    ours = losses.consistency_loss(F.normalize(weak), F.normalize(strong), blocks, 0.2, EXACT.dense)
    assert_same_with_gradients(ours, plain, weak, strong)


def test_eq8_bpr():
    vectors, table = random_table(1), random_table(2)
    triples = [(0, 6, 7), (0, 8, 7), (3, 9, 13)]
    printed = sum(
        -torch.sigmoid(vectors[u] @ vectors[i] - vectors[u] @ vectors[j]).log()
        + 0.01 * table[[u, i, j]].square().sum()
        for u, i, j in triples
    )
    ours = losses.bpr_loss(vectors, table, torch.tensor(triples).T, l2=0.01)
    assert_same_with_gradients(ours, printed / 3, vectors, table)


def test_softmax_with_every_item_as_a_negative_is_cross_entropy():
    table = random_table()
    logits = F.normalize(table)[:USERS] @ F.normalize(table)[USERS:].T / 0.15
    plain = -(logits.log_softmax(1) * LIKES).sum() / LIKES.sum()
    blocks, negatives = torch.randperm(USERS).view(2, 3), torch.arange(ITEMS).repeat(2, 1)
    positives = Adjacency(EDGES, EXACT, power=0)
    ours = losses.softmax_loss(
        F.normalize(table), positives, LIKES.sum(1), blocks, negatives, 0.15, EXACT.dense
    )
    assert_same_with_gradients(ours, plain, table)


def test_squared_loss_is_the_weighted_error_over_all_pairs():
    table = random_table()
    errors = (LIKES - table[:USERS] @ table[USERS:].T).square()
    plain = (errors * (1 + 9 * LIKES)).sum()
    ours = losses.squared_loss(table, slice(USERS), EdgeList(EDGES, EXACT.device), torch.tensor(10))
    assert_same_with_gradients(ours, plain, table)


def test_eq9_total():
    assert losses.total_loss(torch.tensor(2.0), torch.tensor(3.0), mu=0.5) == 2 + 0.5 * 3


def test_eq10_momentum():
    student, teacher = random_table(1), random_table(2)
    expected = 0.9 * student.detach() + 0.1 * teacher.detach()
    accumulate_teacher(student, teacher, gamma=0.9)
    assert_close(student.detach(), expected)


def test_the_spectral_start_finds_planted_communities():
    likes = np.kron(np.eye(3), np.ones((20, 20))) * (
        np.random.default_rng(0).random((60, 60)) < 0.7
    )
    noise = torch.randn(120, 3 + SPARE_COLUMNS, dtype=torch.float64)
    start = F.normalize(spectral_start(Adjacency(sp.csr_array(likes), EXACT), noise, 3))
    same_community = torch.kron(torch.eye(3), torch.ones(20, 20)).double()
    assert_close(start[:60] @ start[60:].T, same_community, atol=0.01, rtol=0)
