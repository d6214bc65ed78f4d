"""Runs the README's examples as written, or installs from git and from a wheel.

python .ci/examples.py readme|packages
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.harness import KEY, ROOT, Server, ids, ucc


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / name).read_text(), re.M | re.S)


def readme(folder):
    """Its `sh` blocks in order: make, docker, the two routes, and your own data."""
    demo, _, requests, own_data = blocks("README.md", "sh")
    assert demo.split()[:2] == ["make", "demo"] and "make test" in demo
    key, home = {"UCC_ADMIN_KEY": KEY}, {"UCC_HOME": str(folder / "home")}
    with Server("sh", "-c", "exec make demo", "sh", port=8000, env=home, cwd=ROOT):
        replies = subprocess.check_output(
            ["sh", "-ec", requests.replace("curl ", "curl -sw '\\n' ")], env=os.environ | key
        )
        listed, refreshed = map(json.loads, replies.splitlines())
        assert len(listed["items"]) == 20 and refreshed["items"][0]["status"] == "placed"
        exec(blocks("docs/api.md", "python")[0], {"ADMIN_KEY": KEY})

    ucc("sample", folder / "own")
    (folder / "own" / ".venv").symlink_to(ROOT / ".venv")
    with Server("sh", "-ec", own_data, "sh", port=8000, cwd=folder / "own") as server:
        assert len(ids(server.http.get("/recommend/customer-1"))) == 20


def check_names(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {path.split("/")[0] for path in archive.namelist()}
    assert "ucc" in names and all(name.startswith("ucc") for name in names), names
    # pip would move the files of a .data folder elsewhere, under any name.
    assert not any(name.endswith(".data") for name in names), names


def users_project(folder):
    """A folder whose own modules have the names of this repository's folders."""
    folder.mkdir()
    for name in "model", "service", "trainer":
        (folder / f"{name}.py").write_text(f"raise SystemExit('imported the wrong {name}.py')")
    return folder


def install(folder, source):
    """In an environment of its own, which borrows only the dependencies from this one.

    Returns its `bin`, and a user's project to run in.
    """
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", source], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    project = users_project(folder / "project")
    python = folder / "bin" / "python"
    subprocess.run([python, "-c", "from ucc.client import Client"], cwd=project, check=True)
    return folder / "bin", project


def packages(folder):
    programs, project = install(folder / "from-git", f"git+file://{ROOT}")
    subprocess.run([programs / "ucc", "sample", "sample"], cwd=project, check=True)

    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT]
    subprocess.run(build, check=True)
    (wheel,) = folder.glob("*.whl")
    check_names(wheel)
    programs, project = install(folder / "from-wheel", wheel)
    # `python -m` puts the current folder first on the path, in the workers too.
    with Server(programs / "python", "-m", "ucc", "demo", cwd=project) as server:
        assert len(ids(server.http.get("/recommend/customer-1"))) == 20
        assert "Live model" in server.http.get("/").text


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        {"readme": readme, "packages": packages}[sys.argv[1]](Path(name))
    print(f"The examples work: {sys.argv[1]}.")
