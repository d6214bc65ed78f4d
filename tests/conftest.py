import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.harness import QUICK, free_port, serve, ucc
from ucc.sample import write_sample

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
for name in [name for name in os.environ if name.startswith("UCC_")]:
    if name not in ("UCC_DATA", "UCC_ROUNDS"):
        del os.environ[name]  # above all, no test may reach a real database


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The orders file and the items file."""
    return write_sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, sample):
    """A home that no test may change."""
    home = tmp_path_factory.mktemp("trained")
    ucc("train", sample[0], "--items", sample[1], *QUICK, "--home", home)
    return home


@pytest.fixture
def home(trained, tmp_path):
    return Path(shutil.copytree(trained, tmp_path / "home"))


@pytest.fixture
def http(home, monkeypatch):
    """The real app in this process, for tests that need no real socket."""
    from starlette.testclient import TestClient

    from service.app import create_app
    from service.home import Home

    monkeypatch.setenv("UCC_ADMIN_KEY", "key")
    with TestClient(create_app(Home(home)), headers={"Authorization": "Bearer key"}) as client:
        yield client


@pytest.fixture
def server(home):
    with serve(home) as running:
        yield running


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._port = programs, folder, free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-U", "ucc", "-A", "trust", "-E", "UTF8", "--no-sync")

    def control(self, action, *options):
        listen = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", action, "-D", "data", "-l", "log", "-w", "-o", listen, *options)

    def new_database(self):
        name = f"test{os.urandom(4).hex()}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self._port), "-U", "ucc", name)
        return f"postgresql://ucc@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


@pytest.fixture(scope="session")
def postgres():
    initdb = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        cluster = Postgres(Path(initdb).resolve().parent, folder)
        cluster.control("start")
        yield cluster
        cluster.control("stop", "-m", "immediate")
