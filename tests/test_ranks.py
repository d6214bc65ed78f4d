"""Two gloo ranks under the real `torchrun`, against one process."""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.harness import free_port, ucc
from ucc_service.home import Home
from ucc_service.runtime.state import current_state


@pytest.mark.parametrize(
    "preset", [["--preset=fast"], ["--preset=paper"], ["--preset=fast", "--set=loss=squared"]]
)
def test_two_ranks_train_the_model_that_one_does(preset, sample, tmp_path):
    short = ["dim=8", "steps=4", "student_steps=2", "budget=0", "validate=false"]
    train = ["train", sample[0], *preset, *(f"--set={each}" for each in short), "--device=cpu"]
    same_threads = {"OMP_NUM_THREADS": "1"}
    ucc(*train, "--home", tmp_path / "one", env=same_threads)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    done = subprocess.run(
        [*torchrun, "-m", "ucc", *train, "--home", tmp_path / "two"],
        capture_output=True,
        text=True,
        env=os.environ | same_threads | loopback,
    )
    assert done.returncode == 0 and "in 2 processes" in done.stderr, done.stderr
    one, two = (current_state(Home(tmp_path / name)).model.item_vectors for name in ("one", "two"))
    assert np.linalg.norm(one - two) < 0.01 * np.linalg.norm(one)
