"""The folder that holds all state, and the locks on it."""

import fcntl
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ucc_model.durable import move_durably
from ucc_model.errors import UserError

OTHERS = stat.S_IRWXG | stat.S_IRWXO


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

    @property
    def unscrubbed_mark(self) -> Path:
        """It exists while the store's files may still hold copies of erased rows."""
        return self.root / ".unscrubbed"

    @property
    def is_in_use(self) -> bool:
        """Whether a store has ever been opened here, on SQLite or PostgreSQL."""
        return self.store_file.exists() or (self.root / ".open.lock").exists()

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds users' histories

    def make_private(self) -> None:
        """Shut other accounts out, also of a home that was made beforehand or copied.

        A folder that holds other things too, such as `.`, keeps its own mode.
        """
        self.create()
        private = [self.models, self.key_file, *self.root.glob(f"{self.store_file.name}*")]
        if set(self.root.glob("[!.]*")) <= set(private):
            _shut_others_out(self.root)
        if self.root.stat().st_mode & OTHERS:
            self.models.mkdir(mode=0o700, exist_ok=True)
        for path in private:
            _shut_others_out(path)

    def admin_key(self) -> str:
        from ucc_service.environment import Environment  # every command would load pydantic

        if key := Environment().admin_key:
            return key
        with self.lock("key"):
            if not (self.key_file.exists() and self.key_file.read_text().strip()):
                fresh = self.key_file.with_suffix(".new")
                fresh.touch(0o600)
                fresh.write_text(secrets.token_hex(24))
                move_durably(fresh, self.key_file)
        return self.key_file.read_text().strip()

    @contextmanager
    def at_rest(self, before: str) -> Iterator[None]:
        """Keeps every worker and trainer of this host out. Raises if one is running."""
        with ExitStack() as stack:
            try:
                for name in ("serving", "train", "release"):
                    stack.enter_context(self.lock(name, wait=0))
            except BlockingIOError:
                raise UserError(f"Stop the service and the trainer before {before}.") from None
            yield

    @contextmanager
    def lock(self, name: str, wait: float = float("inf"), shared: bool = False) -> Iterator[None]:
        """Across threads and processes. Raises BlockingIOError after `wait` seconds."""
        self.create()
        deadline = time.monotonic() + wait
        with (self.root / f".{name}.lock").open("ab+", buffering=0) as file:
            while True:
                try:
                    fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() >= deadline:
                        raise
                    time.sleep(0.002)
            yield


def _shut_others_out(path: Path) -> None:
    with suppress(FileNotFoundError, PermissionError):  # only its owner may change its mode
        if (mode := path.stat().st_mode) & OTHERS:
            path.chmod(mode & ~OTHERS)
