"""Proves the compose set-up with no Docker engine. As root on Debian 12: make containers

It builds the real Dockerfile with buildah, on a Debian base made by debootstrap, and runs each
service's command, environment and volumes as `docker-compose config` gives them, in order.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from tests.harness import ROOT, Server, eventually, free_port, ids, post_events, write_csv

MOST_API_MB = 660  # 628 when measured. Numba's compiler, llvmlite, is the largest part.
CACHE_A_KERNEL = """
cd /tmp && echo 'import numba; numba.njit(cache=True)(lambda: 1)()' > kernel.py
/opt/ucc/bin/python kernel.py && ls "$NUMBA_CACHE_DIR"/*/kernel.*.nbc
"""


def run(*command, **options):
    return subprocess.run(
        [*map(str, command)], check=True, text=True, stdout=subprocess.PIPE, cwd=ROOT, **options
    ).stdout


def compose(*files, **variables):
    options = [part for name in ("docker-compose.yml", *files) for part in ("-f", name)]
    clean = {name: value for name, value in os.environ.items() if not name.startswith("UCC_")}
    config = run("docker-compose", *options, "config", env=clean | variables)
    return yaml.safe_load(config)["services"]


def build_base(work):
    """Debian with Python, and a folder of wheels, so that the builds need no network."""
    packages = "--variant=minbase", "--include=python3,python3-venv"
    run("debootstrap", *packages, "bookworm", work / "base", *debian_mirror())
    (work / "base/etc/pip.conf").write_text("[global]\nno-index = true\nfind-links = /wheels\n")
    base = run("buildah", "from", "scratch").strip()
    run("buildah", "add", base, work / "base", "/")
    run("buildah", "config", "--env=PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin", base)
    run("buildah", "commit", "--rm", base, "ucc-base")
    download = sys.executable, "-m", "pip", "download", "-q", "-c", "constraints.txt"
    run(*download, "-d", work / "wheels", ".[train,postgres]", "hatchling")


def build(work, services):
    """A container and a health check for each target."""
    build_base(work)
    bud = "buildah", "bud", "--pull-never", "--format=docker"
    inputs = "--build-arg=BASE=localhost/ucc-base", f"--volume={work}/wheels:/wheels:ro"
    inputs += (f"--build-arg=TORCH_INDEX=http://127.0.0.1:{free_port()}",)
    containers = {}
    for target, each in {s["build"]["target"]: s["build"] for s in services.values()}.items():
        tag, source = f"ucc-{target}", ("-f", each["dockerfile"], each["context"])
        run(*bud, *inputs, f"--target={target}", f"--tag={tag}", *source)
        image = json.loads(run("buildah", "inspect", "--type=image", tag))["Docker"]["config"]
        kind, *check = image["Healthcheck"]["Test"]
        assert (image["User"], kind) == ("ucc", "CMD")
        containers[target] = run("buildah", "from", "--pull-never", tag).strip(), check
    return containers


def debian_mirror():
    return run("apt-get", "indextargets", "--format=$(REPO_URI)", "Codename: bookworm").split()[:1]


class Stack:
    def __init__(self, work, containers, services):
        self._work, self._containers, self._services = work, containers, services

    def command(self, name, *instead):
        service = self._services[name]
        container, _ = self._containers[service["build"]["target"]]
        options = [f"--env={key}={value}" for key, value in service["environment"].items()]
        for volume in service["volumes"]:
            if isinstance(volume, dict):
                options.append(f"--volume={volume['source']}:{volume['target']}:ro")
                continue
            source, target, _ = volume.split(":")
            if not (self._work / source).exists():
                # An engine copies the image's folder, with its owner.
                mounted = run("buildah", "mount", container).strip()
                run("cp", "-a", mounted + target, self._work / source)
            options.append(f"--volume={self._work / source}:{target}")
        return ["buildah", "run", *options, container, "--", *(instead or service["command"])]

    def check_health(self, name):
        run(*self.command(name, *self._containers[self._services[name]["build"]["target"]][1]))

    @contextmanager
    def up(self):
        run(*self.command("first-model"))
        # There is no network namespace here, so 0.0.0.0 would be this machine's own.
        with Server(*self.command("api"), "--host=127.0.0.1", port=8000) as api:
            trainer = subprocess.Popen(self.command("trainer"), process_group=0)
            try:
                self.check_health("api")
                self.check_health("trainer")
                with api.client(run(*self.command("api", "ucc", "key")).strip()) as http:
                    yield http
            finally:
                stop_tree(trainer.pid)
                stop_tree(api.process.pid)


def stop_tree(pid):
    """buildah starts its command in a session of its own."""
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    for process in reversed(family):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)
    psutil.wait_procs(family, timeout=10)


def main(work):
    (work / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{work}/images"\nrunroot = "{work}/run"\n'
    )
    os.environ.update(
        CONTAINERS_STORAGE_CONF=str(work / "storage.conf"), BUILDAH_ISOLATION="chroot"
    )
    services = compose(UCC_RETRAIN_EVERY="2s")
    with_gpu = compose("docker/compose.gpu.yml")
    for name in "first-model", "trainer":
        assert "gpu" in str(with_gpu[name]["deploy"])
        assert with_gpu[name]["image"] != services[name].get("image")
    assert all(
        "127.0.0.1" in str(port) for each in services.values() for port in each.get("ports", [])
    )
    containers = build(work, services)

    stack = Stack(work, containers, services)
    assert run(*stack.command("api", "id", "-u")).strip() != "0"
    assert "torch" not in run(*stack.command("api", "/opt/ucc/bin/pip", "list"))
    for name in "api", "trainer":
        run(*stack.command(name, "sh", "-c", CACHE_A_KERNEL))
    size = int(run(*stack.command("api", "du", "-sB1", "/opt/ucc")).split()[0]) / 1e6
    with stack.up() as http:
        first = http.get("/recommend/customer-1")
        assert len(ids(first)) == 20
        post_events(http, ("customer-1", ids(first)[0]))
        eventually(
            lambda: http.get("/readyz").json()["model"] != first.json()["model"], seconds=300
        )

    # Compose would make new containers. These still have the first run's mount point.
    with suppress(FileNotFoundError):
        Path(run("buildah", "mount", containers["trainer"][0]).strip(), "input").rmdir()
    own = write_csv(
        work / "orders.csv", "user_id,item_id", [(f"u{n % 9}", f"own-{n % 40}") for n in range(100)]
    )
    with Stack(work, containers, compose(UCC_EXPORT=str(own))).up() as http:
        assert all(
            item.startswith("own-") for item in ids(http.get("/recommend/customer-1?k=1000"))
        )
    assert not any(
        b"customer-1" in path.read_bytes() for path in (work / "state").rglob("*") if path.is_file()
    )
    assert size <= MOST_API_MB, size
    print(f"Passed. The API image's packages take {size:.0f} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
