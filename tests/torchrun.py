"""Two gloo ranks on loopback, under the real `torchrun`."""

import os
import subprocess
import sys

from tests.harness import ROOT, free_port


def run_two_ranks(module, *arguments):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    loopback = "lo" if sys.platform == "linux" else "lo0"
    done = subprocess.run(
        [*torchrun, "-m", module, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": loopback},
    )
    assert done.returncode == 0, done.stderr
    return done
