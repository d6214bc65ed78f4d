"""The training loop, on a graph with a known answer."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from tests.torch_side.planted import (
    EDGES,
    FORMATS,
    VARIANTS,
    hardware,
    job,
    job_from_noise,
    recovered,
)
from ucc_model.arrays import unit
from ucc_model.errors import UserError
from ucc_model.graph.hardware import Hardware
from ucc_trainer.fitting.fit import fit

CPU = Hardware.pick("cpu")
each_variant = pytest.mark.parametrize("variant", VARIANTS)
each_format = pytest.mark.parametrize("formats", FORMATS)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@each_format
@each_variant
def test_recovers_the_planted_pattern(variant, formats):
    assert recovered(fit(job(variant), hardware(formats))) > 0.95


@each_format
@each_variant
def test_learns_the_planted_pattern_from_noise(variant, formats):
    assert recovered(fit(job_from_noise(variant, steps=0), hardware(formats))) < 0.5
    assert recovered(fit(job_from_noise(variant), hardware(formats))) > 0.95


@each_variant
def test_the_same_seed_gives_the_same_model(variant):
    first, again, other = (fit(job(variant, seed), CPU).table for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_with_gamma_zero_the_student_is_the_teacher_over_the_strong_graph():
    teacher = fit(job(), CPU)
    strong = EDGES + sp.csr_array(([np.float32(1)], ([399], [0])), shape=EDGES.shape)
    student = fit(job(strong=strong, teacher=teacher.table, gamma=0.0), CPU)
    assert np.array_equal(student.table, teacher.table)
    assert student.users[399] @ student.items[0] > teacher.users[399] @ teacher.items[0]


def test_divergence_is_an_error():
    with pytest.raises(UserError, match="diverged"):
        fit(job(rate=1e30), CPU)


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
    picked = Hardware.pick()
    assert picked.device.type == "cuda"
    expected = recovered(fit(job(variant), CPU))
    assert recovered(fit(job(variant), picked)) == pytest.approx(expected, abs=0.03)
