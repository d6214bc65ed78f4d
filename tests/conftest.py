import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.harness import RANKED, serve, ucc
from tests.postgres import INITDB, running_postgres
from ucc.commands.sample import write_sample

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
for name in [name for name in os.environ if name.startswith("UCC_")]:
    if name not in ("UCC_DATA", "UCC_ROUNDS", "UCC_FAULT_ROUNDS"):
        del os.environ[name]  # above all, no test may reach a real database


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The orders file and the items file."""
    return write_sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, sample):
    """A home that no test may change."""
    home = tmp_path_factory.mktemp("trained")
    ucc("train", sample[0], "--items", sample[1], *RANKED, "--home", home)
    return home


@pytest.fixture
def home(trained, tmp_path):
    return Path(shutil.copytree(trained, tmp_path / "home"))


@pytest.fixture
def http(home, monkeypatch):
    """The real app in this process, for tests that need no real socket."""
    from starlette.testclient import TestClient

    from ucc_service.api.app import create_app
    from ucc_service.home import Home

    monkeypatch.setenv("UCC_ADMIN_KEY", "key")
    with TestClient(create_app(Home(home)), headers={"Authorization": "Bearer key"}) as client:
        yield client


@pytest.fixture
def server(home):
    with serve(home) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    if not INITDB:
        pytest.skip("PostgreSQL is not installed")
    with running_postgres() as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, monkeypatch):
    """Runs a test on each database. Gives PostgreSQL's URL, or None."""
    if request.param == "sqlite":
        return None
    url = request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("UCC_DATABASE_URL", url)
    return url


@pytest.fixture(scope="session")
def lasting_fitter():
    from tests.in_process import lasting_fitter

    with lasting_fitter() as fitter:
        yield fitter


@pytest.fixture
def train(lasting_fitter, monkeypatch):
    """`ucc train` on a tiny model, in this process and with no wait for torch to load."""
    from tests.in_process import TINY, command

    monkeypatch.setattr("ucc.commands.training.Fitter", lambda *_: lasting_fitter)
    return lambda home, *arguments: command(home, "train", *TINY, *arguments)
