"""The device to train on, and the number formats that are fast on it."""

import logging
import os
import re
from dataclasses import dataclass

import torch

from ucc_model.errors import UserError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    sparse: torch.dtype = torch.float32
    """Format of the vectors that propagation reads. It is bound by memory, and sums in fp32."""
    dense: torch.dtype = torch.float32
    """Format of matrix products."""

    @classmethod
    def pick(cls, name: str = "auto") -> "Hardware":
        """Take `auto`, `cpu`, `cuda` or `cuda:N`. A GPU becomes this process's current one."""
        device = _choose_device(name)
        if device.type == "cuda":
            # Otherwise NCCL, and the question below, would use GPU 0 in every rank.
            torch.cuda.set_device(device)
            bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
            fp16 = True
        else:
            # Emulated bf16 products are many times slower than fp32.
            has = torch.cpu.get_capabilities()
            bf16 = bool(has.get("avx512_bf16") or has.get("amx_bf16"))
            fp16 = bool(has.get("f16c"))
        return cls(
            device,
            sparse=torch.float16 if fp16 else torch.float32,
            dense=torch.bfloat16 if bf16 else torch.float32,
        )

    def __str__(self) -> str:
        return f"{self.device}, products in {str(self.dense).removeprefix('torch.')}"


def _choose_device(name: str) -> torch.device:
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    names = ["auto", "cpu", *(["cuda"] if gpus else []), *(f"cuda:{n}" for n in range(gpus))]
    if name not in names:
        raise UserError(f"There is no device {name!r} here. Use {', '.join(names)}.")
    if name == "cpu" or not gpus:
        return torch.device("cpu")

    # Every rank looks at the GPUs of all ranks, so that they come to the same choice.
    numbers = _gpu_of_each_rank(name, gpus)
    if old := [number for number in numbers if _is_too_old(number)]:
        problem = f"The GPU cuda:{old[0]} is too old for this build of PyTorch"
        if name != "auto":
            raise UserError(f"{problem}. Use --device cpu.")
        logging.getLogger(__name__).warning("%s, so the CPU trains.", problem)
        return torch.device("cpu")
    return torch.device("cuda", numbers[int(os.environ.get("LOCAL_RANK", 0))])


def _gpu_of_each_rank(name: str, gpus: int) -> list[int]:
    """GPU numbers for the processes that `torchrun` started on this machine, or for the one."""
    ranks = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if name.startswith("cuda:"):
        if ranks > 1:
            raise UserError(f"{ranks} processes cannot share {name}. Use --device cuda.")
        return [int(name.removeprefix("cuda:"))]
    if ranks > gpus:
        raise UserError(
            f"torchrun started {ranks} processes here, and each needs a GPU, but there are only "
            f"{gpus}. Use --nproc-per-node {gpus}, or --device cpu."
        )
    return list(range(ranks))


def _is_too_old(gpu: int) -> bool:
    """torch calls such a GPU available, and then fails at the first kernel."""
    built_for = re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    major, minor = torch.cuda.get_device_capability(gpu)
    return 10 * major + minor < min(map(int, built_for), default=0)
