"""Installs PyTorch's CPU build on Linux with no NVIDIA GPU, ahead of the other packages.

PyPI's Linux wheel brings 2.7 GB of CUDA libraries. If this script installs nothing, the install
that follows takes that wheel. The arguments go to pip. TORCH_INDEX names another index for the
CPU build, and an empty one asks for PyPI's wheel.
"""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from urllib.request import urlopen

CPU_INDEX = "https://download.pytorch.org/whl/cpu"
WAIT_SECONDS = 3  # ample for a first reply, and short behind a firewall that drops packets


def has_nvidia_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True).returncode == 0


def is_reachable(index: str) -> bool:
    answered = threading.Event()

    def ask() -> None:
        with suppress(OSError), urlopen(f"{index.rstrip('/')}/torch/"):
            answered.set()

    # A socket's timeout would not cover the name lookup, and would start anew for each address.
    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(WAIT_SECONDS)
    return answered.is_set()


def main(pip_options: list[str]) -> None:
    index = os.environ.get("TORCH_INDEX", CPU_INDEX)
    if sys.platform != "linux" or not index or has_nvidia_gpu():
        return
    # --no-deps: nothing but torch should come from that index.
    install = [sys.executable, "-m", "pip", "install", "--no-deps", *pip_options, "torch"]
    if subprocess.run([*install, "--no-index"], capture_output=True).returncode == 0:
        return  # it was installed already, or lay in pip's own folder of wheels
    print("There is no NVIDIA GPU here, so PyTorch's CPU build will do.", flush=True)
    if not is_reachable(index) or subprocess.run([*install, "--index-url", index]).returncode:
        print("It could not be fetched. Going on with the usual build, which is about 3 GB.")


if __name__ == "__main__":
    main(sys.argv[1:])
