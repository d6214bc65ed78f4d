"""Runs `fit` in a process of its own, because torch and FAISS crash in one process on macOS."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import joblib
from rich.progress import Progress

from ucc_model.errors import UserError
from ucc_model.graph.generation import CertainUsers, UserSearch
from ucc_model.ranking.ranker import Ranker
from ucc_trainer.fitting.job import Fitted, Job, RankerJob

ENVIRONMENT = {
    # Otherwise glibc hands each step's buffers back to the OS, and they fault in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**31 - 1),
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
    # Its small caches split the freed buffers, and the heap then grows step by step.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
}


def _command(device: str) -> list[str]:
    # torch counts the host's cores. joblib also reads a container's CPU quota.
    cpus = joblib.cpu_count()
    # -P: a user's own files in the current folder must not be imported.
    return [sys.executable, "-P", "-m", "ucc_trainer.fitting.fit_process", device, str(cpus)]


def follow_rank_zero(device: str) -> None:
    """Under `torchrun`, every rank but the first only fits. For those, this does not return."""
    if os.environ.get("RANK", "0") != "0":
        os.execve(sys.executable, _command(device), ENVIRONMENT | dict(os.environ))


class Fitter:
    def __init__(self, device: str, progress: Progress) -> None:
        self.progress = progress
        self.busy_seconds = 0.0
        """How long its jobs have taken."""
        self._process = subprocess.Popen(
            _command(device),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=ENVIRONMENT | dict(os.environ),
            process_group=0,  # Ctrl-C is for this process to handle
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()

    @cached_property
    def hardware(self) -> str:
        """Waits until torch has loaded."""
        return str(self._receive())

    @property
    def has_gpu(self) -> bool:
        return self.hardware.startswith("cuda")

    def fit(self, job: Job, label: str) -> Fitted:
        task = self.progress.add_task(label, total=job.steps)
        fitted: Fitted = self._run(job, lambda: self.progress.advance(task))
        return fitted

    def fit_ranker(self, job: RankerJob) -> Ranker:
        return Ranker(job.features, *self._run(job))

    def search(self, search: UserSearch) -> CertainUsers:
        found: CertainUsers = self._run(search)
        return found

    def _run(
        self, job: Job | RankerJob | UserSearch, on_step: Callable[[], None] = lambda: None
    ) -> Any:
        assert self.hardware and self._process.stdin
        began = time.perf_counter()
        with suppress(BrokenPipeError):
            pickle.dump(job, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()
        while (reply := self._receive()) is None:
            on_step()
        self.busy_seconds += time.perf_counter() - began
        return reply

    def _receive(self) -> Any:
        assert self._process.stdout
        try:
            reply = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise UserError(
                f"The fitting process stopped with status {self._process.wait()}, so nothing was "
                "published. Status -9 usually means that memory ran out."
            ) from None
        if isinstance(reply, UserError):
            raise reply
        return reply
