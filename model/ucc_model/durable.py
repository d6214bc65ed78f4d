"""Renaming that survives a power cut."""

import os
from pathlib import Path


def move_durably(source: Path, target: Path) -> None:
    """Rename a file or a flat folder, such that a power cut leaves the old or the new."""
    for path in [*source.glob("*"), source]:
        _sync(path)
    source.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
