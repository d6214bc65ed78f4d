"""Compiles the few loops that NumPy cannot express, or would spend a request's time on."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compiled at its first call and kept on disk. Indexes are not checked."""
    # Sums may be reordered, so that they use vector instructions. Infinity keeps its meaning.
    jit = numba.njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
    return cast(Callable[P, R], jit(function))
