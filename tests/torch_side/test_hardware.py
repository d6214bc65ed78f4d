"""Which device and formats are picked. The GPUs are made up: torch only reports them."""

from itertools import product

import pytest
import torch

from tests.torch_side.planted import FORMATS
from ucc_model.errors import UserError
from ucc_model.graph.hardware import Hardware
from ucc_trainer.fitting.fit_process import follow

PASCAL, TURING, HOPPER = (6, 1), (7, 5), (9, 0)


@pytest.fixture
def with_gpus(monkeypatch):
    """Takes each GPU's compute capability. Gives a list of the devices that are made current."""

    def pretend(*capabilities, rank=0, ranks=1):
        current = []
        answers = {
            "is_available": lambda: True,
            "device_count": lambda: len(capabilities),
            "get_device_capability": capabilities.__getitem__,
            "get_arch_list": lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"],
            "set_device": current.append,
            "is_bf16_supported": lambda **_: capabilities[current[-1].index] >= (8, 0),
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, answer)
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        monkeypatch.setenv("LOCAL_WORLD_SIZE", str(ranks))
        return current

    return pretend


def formats(hardware):
    return hardware.sparse, hardware.dense


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["avx2"], "fp32"),
        (["f16c"], "fp16"),
        (["amx_bf16"], "bf16"),
        (["f16c", "avx512_bf16"], "fp16+bf16"),
    ],
)
def test_a_cpu_gets_only_the_formats_that_it_has(monkeypatch, flags, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(flags, True))
    assert formats(Hardware.pick("cpu")) == FORMATS[expected]


@pytest.mark.parametrize(("name", "rank"), list(product(["auto", "cuda"], [0, 1])))
def test_each_rank_takes_and_sets_its_own_gpu(with_gpus, name, rank):
    current = with_gpus(TURING, HOPPER, rank=rank, ranks=2)
    picked = Hardware.pick(name)
    assert current == [picked.device] == [torch.device("cuda", rank)]
    assert formats(picked) == FORMATS[["fp16", "fp16+bf16"][rank]]


def test_more_ranks_than_gpus_is_an_error_in_every_rank(with_gpus):
    with_gpus(HOPPER, rank=0, ranks=2)
    with pytest.raises(UserError, match="--nproc-per-node 1"):
        Hardware.pick()
    assert Hardware.pick("cpu").device.type == "cpu"
    with_gpus(HOPPER, rank=1, ranks=2)
    with pytest.raises(SystemExit, match="--nproc-per-node 1"):
        follow("auto")


def test_ranks_cannot_share_a_named_gpu(with_gpus):
    with_gpus(HOPPER, HOPPER, ranks=2)
    with pytest.raises(UserError, match="cannot share cuda:1"):
        Hardware.pick("cuda:1")


def test_a_gpu_too_old_for_the_wheel_leaves_training_to_the_cpu(with_gpus, caplog):
    with_gpus(PASCAL, HOPPER)
    assert Hardware.pick().device.type == "cpu"
    assert "too old" in caplog.text
    with pytest.raises(UserError, match="too old"):
        Hardware.pick("cuda")
    assert Hardware.pick("cuda:1").device == torch.device("cuda:1")


def test_one_old_gpu_sends_all_ranks_to_the_cpu(with_gpus):
    with_gpus(HOPPER, PASCAL, rank=0, ranks=2)
    assert Hardware.pick().device.type == "cpu"
