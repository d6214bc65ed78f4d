"""Runs the real command and real servers on loopback. The benchmarks use it too."""

import csv
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("UCC_DATA", ROOT.parent / "shared" / "data"))
UCC = [sys.executable, "-m", "ucc"]
KEY = "test-admin-key"
RANKED = ["--preset=fast", "--set=dim=16", "--set=steps=20", "--set=negative_power=0.25"]
QUICK = [*RANKED, "--set=validate=false"]
"""With no validation there is no ranker and no quality gate, and training takes half as long."""


def ucc(*arguments, fails=False, env=None):
    command = [*UCC, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """The limit only ends a failing test. Nothing here measures speed."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Server:
    """A command that takes --port, in a process group of its own."""

    def __init__(self, *command, env=None, port=None, cwd=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [*map(str, command), f"--port={self.port}"]
        self._options = {"env": os.environ | {"UCC_ADMIN_KEY": KEY} | (env or {}), "cwd": cwd}
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.http = self.client()

    def client(self, key=KEY):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False
        )

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self.http.close()
        self._output.close()

    def start(self):
        self.process = subprocess.Popen(
            self._command,
            stdout=self._output,
            stderr=self._output,
            process_group=0,
            **self._options,
        )
        try:
            eventually(self._is_up, seconds=600)
        except BaseException:
            self.stop(signal.SIGKILL)
            raise
        return self

    def stop(self, how=signal.SIGTERM):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)
        self.process.wait()

    def output(self):
        self._output.seek(0)
        return self._output.read()

    def _is_up(self):
        assert self.process.poll() is None, self.output()
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").is_success
        return False


def serve(home, *options, **more):
    return Server(*UCC, "serve", f"--home={home}", *options, **more)


def ids(response):
    assert response.status_code == 200, response.text
    return [entry["item_id"] for entry in response.json()["items"]]


def post_events(http, *pairs, **extra):
    events = [{"user_id": user, "item_id": item, **extra} for user, item in pairs]
    return http.post("/events", json={"events": events}).raise_for_status().json()


def refresh(http, item_id, **evidence):
    body = {"items": [{"item_id": item_id, **evidence}]}
    return http.post("/items/cold-refresh", json=body).raise_for_status().json()["items"][0]
