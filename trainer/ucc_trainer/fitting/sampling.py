"""Random draws that are made on the device, and yet are the same on every device and rank."""

from math import gcd

import numpy as np
import torch
from torch import Tensor

from ucc_model.arrays import Floats, Rows

PLACES_PER_ITEM = 32


class Deck:
    """Values that are shuffled once. A draw steps through them from a random place, by a random
    stride, so the host only has to choose those two numbers."""

    def __init__(self, values: Rows, rng: np.random.Generator, device: torch.device) -> None:
        self._values = torch.as_tensor(rng.permutation(values).astype(np.int32), device=device)
        self._rng = rng

    @classmethod
    def weighted(
        cls, odds: Floats, at_least: int, rng: np.random.Generator, device: torch.device
    ) -> "Deck":
        """Of `at_least` places or more, which the rows of `odds` share in proportion."""
        places = max(at_least, PLACES_PER_ITEM * len(odds))
        ends = np.rint(np.cumsum(odds) * (places / odds.sum())).astype(np.int64)
        return cls(np.repeat(np.arange(len(odds)), np.diff(ends, prepend=0)), rng, device)

    def __len__(self) -> int:
        return len(self._values)

    def draw(self, count: int) -> Tensor:
        """No place comes twice before all have come once."""
        size, stride = len(self), 0
        while gcd(stride, size) != 1:
            stride = int(self._rng.integers(size))
        places = torch.arange(count, device=self._values.device).mul_(stride)
        places = places.add_(int(self._rng.integers(size))).remainder_(size)
        return self._values.index_select(0, places).long()

    def blocks(self, size: int) -> Tensor:
        """Equal blocks of about that size that cover the values. A few come twice to fill them."""
        count = max(1, len(self) // size)
        return self.draw(len(self) + -len(self) % count).view(count, -1)
