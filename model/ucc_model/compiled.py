"""Compiles the few loops that NumPy cannot express, or would spend a request's time on."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

import numba
from numba.core import caching

P = ParamSpec("P")
R = TypeVar("R")

# Sums may be reordered, so that they use vector instructions. Infinity keeps its meaning.
_jit = partial(numba.njit, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compiled at its first call and kept on disk. Indexes are not checked."""
    return cast(Callable[P, R], _jit(function))


def compiled_for_long_runs(function: Callable[P, R]) -> Callable[P, R]:
    """The same, and other threads run meanwhile. A model that loads must not hold up reads."""
    return cast(Callable[P, R], _jit(function, nogil=True))


@cache
def _digest_of_all_loops() -> bytes:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(each for each in sources if b"@compiled" in each)).digest()


class _StampedTogether:
    """Numba looks only at a loop's own file, but bakes in other files' loops and constants."""

    def get_source_stamp(self) -> bytes:
        return _digest_of_all_loops()


class InGivenFolder(_StampedTogether, caching.UserProvidedCacheLocator): ...


class BesideTheSource(_StampedTogether, caching.InTreeCacheLocator): ...


class InUsersCache(_StampedTogether, caching.UserWideCacheLocator): ...


numba.config.CACHE_LOCATOR_CLASSES = ",".join(  # type: ignore[attr-defined]
    f"{__name__}.{each.__name__}" for each in (InGivenFolder, BesideTheSource, InUsersCache)
)
