"""Runs `fit` in a process of its own, because torch and FAISS crash in one process on macOS."""

import os
import pickle
import subprocess
import sys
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
        self._send(job)
        task = self.progress.add_task(label, total=job.steps)
        while not isinstance(reply := self._receive(), Fitted):
            self.progress.advance(task)
        return reply

    def fit_ranker(self, job: RankerJob) -> Ranker:
        self._send(job)
        return Ranker(job.features, *self._receive())

    def search(self, search: UserSearch) -> CertainUsers:
        self._send(search)
        found: CertainUsers = self._receive()
        return found

    def _send(self, job: Job | RankerJob | UserSearch) -> None:
        assert self.hardware and self._process.stdin
        with suppress(BrokenPipeError):
            pickle.dump(job, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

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
