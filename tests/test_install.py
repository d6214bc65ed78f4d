"""The Makefile's set-up, and its choice of PyTorch build. Every index is on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import venv
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distributions

import pytest
from packaging.specifiers import SpecifierSet

from tests.harness import ROOT, free_port
from tools import install_cpu_torch

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems have one build")


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def index(tmp_path):
    """The URL of an index whose one wheel is an empty torch."""
    folder = tmp_path / "index" / "torch"
    folder.mkdir(parents=True)
    files = {
        "METADATA": "Metadata-Version: 2.1\nName: torch\nVersion: 2.13.0+cpu\nRequires-Dist: x\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / "torch-2.13.0+cpu-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(f"torch-2.13.0+cpu.dist-info/{name}", text)
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def installs_torch(tmp_path, monkeypatch):
    """Runs the script with the real pip, and says whether it installed torch."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))  # hides this machine's nvidia-smi
    target = tmp_path / "packages"

    def run(index_url):
        monkeypatch.setenv("TORCH_INDEX", index_url)
        options = ["--no-cache-dir", "--disable-pip-version-check", f"--target={target}"]
        install_cpu_torch.main(options)
        return (target / "torch-2.13.0+cpu.dist-info").exists()

    return run


@on_linux
def test_with_no_gpu_the_cpu_build_is_taken(installs_torch, index, tmp_path, capfd):
    write_script(tmp_path / "bin" / "nvidia-smi", "exit 9")  # a driver, and no GPU
    assert installs_torch(index)
    assert "Downloading" in capfd.readouterr().out


def test_a_gpu_or_an_empty_index_leaves_it_to_the_usual_build(installs_torch, index, tmp_path):
    assert not installs_torch("")
    write_script(tmp_path / "bin" / "nvidia-smi", "echo GPU 0")
    assert not installs_torch(index)


@on_linux
def test_a_local_wheel_needs_no_index(installs_torch, index, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index" / "torch"))
    assert installs_torch(f"http://127.0.0.1:{free_port()}")


@on_linux
def test_set_up_goes_on_if_the_index_is_away(installs_torch, capfd):
    assert not installs_torch(f"http://127.0.0.1:{free_port()}")
    output = capfd.readouterr()
    assert "usual build" in output.out and "Retrying" not in output.err


def test_an_index_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(install_cpu_torch, "WAIT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert not install_cpu_torch.is_reachable(f"http://127.0.0.1:{silent.getsockname()[1]}")


def make_venv(folder, python):
    shutil.copy(ROOT / "Makefile", folder)
    command = ["make", "venv", f"PYTHON={python}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def old_python(path):
    """This Python, claiming to be 3.10. It takes only -c."""
    claim = "import sys; sys.version_info = (3, 10, 13)"
    return write_script(path, f'exec "{sys.executable}" -c "{claim}; $2"')


def test_an_old_python_is_named_and_leaves_no_venv(tmp_path):
    done = make_venv(tmp_path, old_python(tmp_path / "python3"))
    assert done.returncode and "Python 3.11 or later" in done.stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.parametrize("version", ["old", "current"])
def test_a_venv_is_made_again_only_if_its_python_is_old(version, tmp_path):
    venv.create(tmp_path / ".venv", symlinks=True)
    write_script(tmp_path / ".venv/bin/pip", "")
    (tmp_path / ".venv/.train").touch()
    if version == "old":
        (tmp_path / ".venv/bin/python").unlink()
        old_python(tmp_path / ".venv/bin/python")
    # Installing pip would take seconds.
    quick = f'exec "{sys.executable}" "$@" --without-pip'
    done = make_venv(tmp_path, write_script(tmp_path / "python3", quick))
    assert done.returncode == 0, done.stderr
    assert (tmp_path / ".venv/.train").exists() == (version == "current")
    assert subprocess.check_output([tmp_path / ".venv/bin/python", "-V"]).startswith(b"Python 3")


def test_every_pinned_package_takes_the_oldest_python():
    """Debian 12 has 3.11.2, and a pin that asks for a later patch release would fail there."""
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    installed = (each for each in distributions() if f"{each.name.lower()}=={each.version}" in pins)
    wanted = {each.name: each.metadata.get("Requires-Python", "") for each in installed}
    assert len(wanted) > 20
    assert not [name for name, python in wanted.items() if "3.11.0" not in SpecifierSet(python)]
