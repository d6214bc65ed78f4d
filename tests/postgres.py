"""A real PostgreSQL server on loopback, for the tests and the benchmarks."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.harness import free_port

INITDB = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)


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

    def new_database(self, *options):
        name = f"test{os.urandom(4).hex()}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self._port), "-U", "ucc", *options, name)
        return f"postgresql://ucc@127.0.0.1:{self._port}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        cluster = Postgres(Path(INITDB).resolve().parent, folder)
        cluster.control("start")
        try:
            yield cluster
        finally:
            cluster.control("stop", "-m", "immediate")
