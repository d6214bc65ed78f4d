"""`ucc schedule`: retrain at intervals, whenever there is new data."""

import subprocess
import sys
import time
from pathlib import Path

from ucc.commands.export import holds_lists
from ucc.commands.terminal import err
from ucc_model.bundle.files import list_bundles, source_digest
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store.records import Erasure
from ucc_service.store.store import Store

CATALOGUE_NAMES = "items", "catalogue", "catalog", "products"
SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".gz", ".zip", ".parquet"),
    *(".json", ".jsonl", ".ndjson", ".xml", ".xlsx", ".xls"),
}
QUIET_SECONDS = 10.0
"""A file that changed this lately may still be being copied. Copies seldom pause for longer."""
LONGEST_COPY_SECONDS = 3600.0


def run_schedule(
    home: Home, export: Path | None, items: Path | None, every: float, train_options: list[str]
) -> None:
    while True:
        try:
            train_if_new(home, export, items, train_options)
        except (UserError, OSError) as error:
            err.print(f"Error: {error}")
        time.sleep(every)


def train_if_new(
    home: Home, export: Path | None, items: Path | None, train_options: list[str]
) -> None:
    export, items = _finished_files(export, items)
    if _has_new_data(home, source_digest(export, items)):
        # In a process of its own, so that its memory comes back and its failure is not ours.
        files = [*([str(export)] if export else []), *([f"--items={items}"] if items else [])]
        train = [sys.executable, "-P", "-m", "ucc", "train", f"--home={home.root}"]
        subprocess.run([*train, *train_options, *files], check=False)


def _finished_files(export: Path | None, items: Path | None) -> tuple[Path | None, Path | None]:
    """The export and the items file, once nothing writes to them any more."""
    deadline, watched = time.monotonic() + LONGEST_COPY_SECONDS, None
    while time.monotonic() < deadline:
        files: tuple[Path | None, Path | None] = export, items
        if export and export.is_dir():
            newest, found_items = newest_files(export)
            files = newest, items or found_items
        # Watching also ends the wait for a file whose clock is ahead of ours.
        is_old = all(time.time() - path.stat().st_mtime > QUIET_SECONDS for path in files if path)
        if is_old or watched == (files, source_digest(*files)):
            return files
        watched = files, source_digest(*files)
        time.sleep(QUIET_SECONDS)
    raise UserError("The export keeps changing. Write it under another name, and then rename it.")


def newest_files(folder: Path) -> tuple[Path, Path | None]:
    """The newest export in a folder, and the newest items file if there is one."""
    files = [
        path for path in folder.glob("[!.~]*") if path.suffix.lower() in SUFFIXES and path.is_file()
    ]
    files.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    catalogues = [path for path in files if path.name.lower().startswith(CATALOGUE_NAMES)]
    exports = (path for path in files if path not in catalogues and not holds_lists(path))
    if (export := next(exports, None)) is None:
        raise UserError(f"{folder} holds no export. Looked for {', '.join(sorted(SUFFIXES))}.")
    return export, next(iter(catalogues), None)


def _has_new_data(home: Home, source: str) -> bool:
    """Since the last training, whether or not that went live."""
    manifests = list_bundles(home.models)
    with Store(home) as store, store.reading() as reader:
        if not manifests or not reader.release() or source not in ("", manifests[-1].source):
            return True
        position = manifests[-1].log_position
        erased = any(each.position > position for each in reader.records(Erasure))
        return erased or reader.has_events(position)
