"""The training loop, on a graph with a known answer."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from ucc_model.arrays import unit
from ucc_model.errors import UserError
from ucc_model.graph.hardware import Hardware
from ucc_trainer.fitting.fit import fit
from ucc_trainer.fitting.job import Job
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.tuning.presets import PRESETS

CPU = Hardware.pick("cpu")
COMMUNITIES = np.kron(np.eye(4), np.ones((50, 15))) > 0
LIKES = COMMUNITIES & (np.random.default_rng(0).random(COMMUNITIES.shape) < 0.5)
EDGES = sp.csr_array(LIKES.astype(np.float32))
VARIANTS = PRESETS | {"squared": {"loss": "squared"}, "sgl": {"loss": "bpr", "against": "weak"}}
each_variant = pytest.mark.parametrize("variant", VARIANTS)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def job(variant="fast", seed=0, strong=EDGES, teacher=None, **changes):
    settings = Settings().but(VARIANTS[variant] | {"dim": 4, "steps": 15} | changes)
    return Job(settings, seed, EDGES, strong, teacher)


def recovered(fitted):
    """The share of users whose best unseen item is from their own community."""
    best = np.where(LIKES, -np.inf, fitted.users @ fitted.items.T).argmax(1)
    return COMMUNITIES[np.arange(len(best)), best].mean()


@each_variant
def test_recovers_the_planted_pattern(variant):
    assert recovered(fit(job(variant), CPU)) > 0.95


def test_bf16_products_recover_it_too():
    assert recovered(fit(job(), Hardware(CPU.device, dense=torch.bfloat16))) > 0.95


@each_variant
def test_the_same_seed_gives_the_same_model(variant):
    first, again, other = (fit(job(variant, seed), CPU).table for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_with_gamma_zero_the_student_is_the_teacher_over_the_strong_graph():
    teacher = fit(job(), CPU)
    strong = EDGES + sp.csr_array(([np.float32(1)], ([199], [0])), shape=EDGES.shape)
    student = fit(job(strong=strong, teacher=teacher.table, gamma=0.0), CPU)
    assert np.array_equal(student.table, teacher.table)
    assert student.users[199] @ student.items[0] > teacher.users[199] @ teacher.items[0]


def test_divergence_is_an_error():
    with pytest.raises(UserError, match="diverged"):
        fit(job(rate=1e30), CPU)


@pytest.mark.parametrize(("flag", "dtype"), [("avx2", torch.float32), ("amx_bf16", torch.bfloat16)])
def test_bf16_only_where_the_cpu_has_it(monkeypatch, flag, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {flag: True})
    assert Hardware.pick("cpu").dense == dtype


@needs_cuda
@each_variant
def test_cuda_in_fp32_matches_the_cpu(variant):
    # From one start, because eigenvectors are only fixed up to a rotation.
    student = job(variant, teacher=fit(job(variant), CPU).table, student_steps=3)
    on_cpu, on_gpu = (fit(student, Hardware(torch.device(name))) for name in ("cpu", "cuda"))
    assert (unit(on_cpu.items) * unit(on_gpu.items)).sum(1).min() > 0.999


@needs_cuda
@each_variant
def test_cuda_is_picked_and_learns_as_the_cpu_does(variant):
    hardware = Hardware.pick()
    assert hardware.device.type == "cuda"
    expected = recovered(fit(job(variant), CPU))
    assert recovered(fit(job(variant), hardware)) == pytest.approx(expected, abs=0.03)
