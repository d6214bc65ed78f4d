"""The device to train on, and the number formats that are fast on it."""

import os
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
        if name == "auto":
            own_gpu = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"  # torchrun sets it
            name = own_gpu if torch.cuda.is_available() else "cpu"
        gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
        usable = ["cpu", *(["cuda"] if gpus else []), *gpus]
        if name not in usable:
            raise UserError(f"There is no device {name!r} here. Use auto, {', '.join(usable)}.")
        device = torch.device(name)
        if device.type == "cuda":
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
