"""Notices when the bundles that a worker serves from are no longer what it loaded."""

import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from ucc_model.bundle.files import list_bundles
from ucc_model.errors import UserError
from ucc_service.home import Home

CHECK_SECONDS = 0.02
"""A check takes about 0.2 ms, so this costs a busy worker 1% of its time."""
REPAIR = (
    "Run `ucc train FILE` with your export, or stop the service and run "
    "`ucc restore BACKUP --replace`."
)


class NotReadyError(UserError):
    """The text names the cause, and the command that repairs it."""


class Stamp(NamedTuple):
    inode: int
    size: int
    modified: int


class BundleFiles:
    """The files of loaded bundles. They are mapped, so a write to one changes what is served."""

    def __init__(self, home: Home, versions: Iterable[str]) -> None:
        paths = [
            str(path) for version in set(versions) for path in (home.models / version).glob("*")
        ]
        self._stamps = {path: _stamp(path) for path in paths}
        self._checked = 0.0
        self._overwritten: str | None = None
        self.gone = not paths
        """A file was deleted or replaced. What is mapped stays whole, but no restart has it."""

    def overwritten(self) -> str | None:
        """Says so if a file was changed in place. Then nothing may be served from these bundles."""
        if (now := time.monotonic()) > self._checked + CHECK_SECONDS:
            self._checked = now
            for path, loaded in self._stamps.items():
                if (found := _stamp(path)) == loaded:
                    continue
                if found and loaded and found.inode == loaded.inode:
                    self._overwritten = "A file of the live model has changed. It is loading again."
                self.gone = True
        return self._overwritten


def has_every_import(home: Home, stand_in: str, wanted: str) -> bool:
    """Whether an earlier bundle has all that files gave a later one. The store has the rest."""
    sources = {manifest.version: manifest.source for manifest in list_bundles(home.models)}
    if stand_in not in sources or wanted not in sources:
        return False
    versions = list(sources)
    since = versions[versions.index(stand_in) : versions.index(wanted) + 1]
    return all(sources[version] in ("", sources[stand_in]) for version in since)


def _stamp(path: str) -> Stamp | None:
    try:
        found = os.stat(path)  # noqa: PTH116 (half the cost of a Path's)
    except OSError:
        return None
    return Stamp(found.st_ino, found.st_size, found.st_mtime_ns)
