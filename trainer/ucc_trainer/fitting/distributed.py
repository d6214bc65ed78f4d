"""Training over several processes, under `torchrun`.

Propagation is independent per column, so each rank holds and propagates only its own columns
of the table. The losses need whole vectors, so there each rank takes its share of the samples.
"""

import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from ucc_model.errors import UserError


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    size: int = 1

    @classmethod
    def join(cls, device: torch.device) -> "Ranks":
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            return cls()
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        # Followers wait while rank 0 reads, generates and evaluates.
        dist.init_process_group(backend, timeout=timedelta(hours=12))
        return cls(dist.get_rank(), dist.get_world_size())

    def from_leader(self, value: object) -> Any:
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box, device=torch.device("cpu"))
        return box[0]

    def own_columns(self, table: Tensor) -> Tensor:
        if table.shape[1] % self.size:
            raise UserError(
                f"dim is {table.shape[1]}, which {self.size} processes cannot share equally."
            )
        return table.chunk(self.size, dim=1)[self.rank].contiguous()

    def all_columns(self, own: Tensor) -> Tensor:
        whole: Tensor = own if self.size == 1 else _Gather.apply(own, self)
        return whole

    def own_rows(self, count: int) -> slice:
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def own_samples(self, samples: Tensor, dim: int = 0) -> tuple[Tensor, float]:
        """This rank's part, and the weight of a mean over it in the mean over all."""
        if samples.shape[dim] < self.size:
            return samples, 1 / self.size
        own = samples.tensor_split(self.size, dim)[self.rank]
        return own, own.shape[dim] / samples.shape[dim]


ALONE = Ranks()


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, own: Tensor, ranks: Ranks) -> Tensor:
        ctx.ranks = ranks
        parts = [torch.empty_like(own) for _ in range(ranks.size)]
        dist.all_gather(parts, own)
        return torch.cat(parts, dim=1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        total = gradient.contiguous()
        dist.all_reduce(total)
        return ctx.ranks.own_columns(total), None
