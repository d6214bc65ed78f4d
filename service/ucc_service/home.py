"""The folder that holds all state, and the locks on it."""

import fcntl
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ucc_model.durable import move_durably


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def key_file(self) -> Path:
        return self.root / "admin.key"

    @property
    def store_file(self) -> Path:
        return self.root / "log.sqlite"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds users' histories

    def admin_key(self) -> str:
        from ucc_service.environment import Environment  # every command would load pydantic

        if key := Environment().admin_key:
            return key
        with self.lock("key"):
            if not self.key_file.exists():
                fresh = self.key_file.with_suffix(".new")
                fresh.touch(0o600)
                fresh.write_text(secrets.token_hex(24))
                move_durably(fresh, self.key_file)
        return self.key_file.read_text().strip()

    @contextmanager
    def lock(self, name: str, wait: float = float("inf"), shared: bool = False) -> Iterator[None]:
        """Across threads and processes. Raises BlockingIOError after `wait` seconds."""
        self.create()
        deadline = time.monotonic() + wait
        with (self.root / f".{name}.lock").open("a+") as file:
            while True:
                try:
                    fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() >= deadline:
                        raise
                    time.sleep(0.002)
            yield
