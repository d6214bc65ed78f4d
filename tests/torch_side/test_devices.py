"""Finds a tensor left on the CPU with no GPU at hand, by fitting on torch's `meta` device."""

import sys

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.torch_side.planted import VARIANTS, hardware, job, job_from_noise
from ucc_model.arrays import unit
from ucc_model.graph import kernels
from ucc_model.graph.generation import UserSearch, search_with_numpy
from ucc_trainer.fitting import device_search
from ucc_trainer.fitting.device_search import search_on_device
from ucc_trainer.fitting.fit import fit
from ucc_trainer.fitting.fit_ranker import fit_ranker
from ucc_trainer.fitting.job import RankerJob
from ucc_trainer.fitting.sampling import Deck

aten = torch.ops.aten


class OneDevice(TorchDispatchMode):
    """Refuses an operation on tensors of two devices, as CUDA does. A scalar may be anywhere."""

    transfers = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        devices = {each.device.type for each in tensors if each.dim()}
        assert len(devices) <= 1, f"{operation} mixes devices"
        is_move = operation is aten._to_copy.default and "device" in kwargs
        is_move = is_move and kwargs["device"] != args[0].device
        is_read = operation is aten._local_scalar_dense.default and args[0].is_meta
        self.transfers += is_move or is_read
        if any(each.is_meta for each in tensors):
            return _on_meta(operation, args, kwargs)
        return operation(*args, **kwargs)


def _on_meta(operation, args, kwargs):
    """Meta tensors have shapes and no values, so what needs values gets a stand-in."""
    match operation.overloadpacket:
        case aten._local_scalar_dense:
            return True
        case aten._to_copy if kwargs.get("device") == torch.device("cpu"):
            return torch.ones(args[0].shape, dtype=args[0].dtype)
        case aten.sparse_sampled_addmm:
            return args[0]
    return operation(*args, **kwargs)


@pytest.fixture
def meta(monkeypatch):
    monkeypatch.setitem(kernels.CHUNK_CELLS, "meta", kernels.CHUNK_CELLS["cuda"])
    monkeypatch.setitem(device_search.BLOCK_CELLS, "meta", device_search.BLOCK_CELLS["cuda"])
    # Fused Adam refuses devices that it does not know.
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", id)
    return hardware("fp16+bf16", "meta")


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_tensor_of_a_fit_is_on_the_chosen_device(variant, meta):
    for each in job(variant, steps=1), job_from_noise(variant, steps=1):
        with OneDevice():
            fitted = fit(each, meta)
        assert (len(fitted.users), len(fitted.items)) == each.observed.shape


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_step_neither_waits_for_the_device_nor_sends_it_samples(variant, meta):
    transfers = []
    for steps in 1, 6:
        with OneDevice() as check:
            fit(job(variant, steps=steps), meta)
        transfers.append(check.transfers)
    assert transfers[0] == transfers[1] > 0


def user_search(keeps_sign):
    rng = np.random.default_rng(0)
    items, users = (unit(rng.standard_normal((count, 8), "f")) for count in (50, 1003))
    known = sp.csr_array(items @ users.T > 0.7, dtype="f")
    return UserSearch(items, users, known, 5, keeps_sign)


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
@pytest.mark.parametrize("keeps_sign", [True, False])
def test_generation_finds_the_same_users_on_the_device(device, keeps_sign, monkeypatch):
    monkeypatch.setitem(device_search.BLOCK_CELLS, device, 20_000)
    search = user_search(keeps_sign)
    found, expected = search_on_device(search, torch.device(device)), search_with_numpy(search)
    assert np.allclose(found.certainties, expected.certainties, atol=1e-4)
    assert (found.users == expected.users).mean() > 0.95


def test_generation_and_the_ranker_keep_to_the_chosen_device(meta):
    with OneDevice():
        assert search_on_device(user_search(True), meta.device).users.shape == (50, 5)
        table, offsets = np.ones((9, 4, 2), np.float16), np.zeros((9, 4), "f")
        questions = table, offsets, offsets == 0, np.ones((2, 9, 4), "f")
        assert fit_ranker(RankerJob(["a", "b"], *questions, 0, 2, 0.1), meta.device)[1].shape == (
            2,
        )


def test_a_deck_deals_in_proportion_and_covers_its_values():
    rng, cpu = np.random.default_rng(0), torch.device("cpu")
    deck = Deck.weighted(np.array([0.0, 1, 3, 6]), 10_000, rng, cpu)
    assert np.allclose(deck.draw(5000).bincount() / 5000, [0, 0.1, 0.3, 0.6], atol=0.03)
    blocks = Deck(np.arange(100), rng, cpu).blocks(30)
    assert blocks.shape == (3, 34) and blocks.unique().tolist() == list(range(100))


def test_the_check_finds_rows_left_on_the_cpu():
    with OneDevice(), pytest.raises(AssertionError, match="mixes devices"):
        torch.embedding(torch.ones(3, 2, device="meta"), torch.arange(3))
