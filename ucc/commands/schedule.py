"""`ucc schedule`: retrain at intervals, whenever there is new data."""

import subprocess
import sys
import time
from pathlib import Path

from ucc.commands.terminal import err
from ucc_model.bundle.files import list_bundles, source_digest
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store.records import Erasure
from ucc_service.store.store import Store

CATALOGUE_NAMES = "items", "catalogue", "catalog", "products"
SUFFIXES = {".csv", ".tsv", ".txt", ".gz", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".xls"}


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
    if export and export.is_dir():
        export, found_items = newest_files(export)
        items = items or found_items
    if _has_new_data(home, source_digest(export, items)):
        # In a process of its own, so that its memory comes back and its failure is not ours.
        files = [*([str(export)] if export else []), *([f"--items={items}"] if items else [])]
        train = [sys.executable, "-P", "-m", "ucc", "train", f"--home={home.root}"]
        subprocess.run([*train, *train_options, *files], check=False)


def newest_files(folder: Path) -> tuple[Path, Path | None]:
    """The newest export in a folder, and the newest items file if there is one."""
    files = [path for path in folder.glob("[!.~]*") if path.suffix.lower() in SUFFIXES]
    files.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    catalogues = [path for path in files if path.name.lower().startswith(CATALOGUE_NAMES)]
    exports = [path for path in files if path not in catalogues]
    if not exports:
        raise UserError(f"{folder} holds no export. Looked for {', '.join(sorted(SUFFIXES))}.")
    return exports[0], next(iter(catalogues), None)


def _has_new_data(home: Home, source: str) -> bool:
    """Since the last training, whether or not that went live."""
    manifests = list_bundles(home.models)
    with Store(home) as store, store.reading() as reader:
        if not manifests or not reader.release() or source not in ("", manifests[-1].source):
            return True
        position = manifests[-1].log_position
        erased = any(each.position > position for each in reader.records(Erasure))
        return erased or reader.has_events(position)
