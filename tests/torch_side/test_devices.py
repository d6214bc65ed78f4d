"""Finds a tensor left on the CPU with no GPU at hand, by fitting on torch's `meta` device."""

import sys

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.torch_side.planted import VARIANTS, hardware, job, job_from_noise
from ucc_model.graph import kernels
from ucc_trainer.fitting.fit import fit

aten = torch.ops.aten


class OneDevice(TorchDispatchMode):
    """Refuses an operation on tensors of two devices, as CUDA does. A scalar may be anywhere."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        devices = {each.device.type for each in tensors if each.dim()}
        assert len(devices) <= 1, f"{operation} mixes devices"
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
        case aten.bincount:
            return args[0].new_empty(args[2])
        case aten.sparse_sampled_addmm:
            return args[0]
    return operation(*args, **kwargs)


@pytest.fixture
def meta(monkeypatch):
    monkeypatch.setitem(kernels.CHUNK_CELLS, "meta", kernels.CHUNK_CELLS["cuda"])
    # Fused Adam refuses devices that it does not know.
    monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", id)
    return hardware("fp16+bf16", "meta")


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_tensor_of_a_fit_is_on_the_chosen_device(variant, meta):
    for each in job(variant, steps=1), job_from_noise(variant, steps=1):
        with OneDevice():
            fitted = fit(each, meta)
        assert (len(fitted.users), len(fitted.items)) == each.observed.shape


def test_the_check_finds_rows_left_on_the_cpu():
    with OneDevice(), pytest.raises(AssertionError, match="mixes devices"):
        torch.embedding(torch.ones(3, 2, device="meta"), torch.arange(3))
