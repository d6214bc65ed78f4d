"""A model on disk: an immutable folder of NumPy arrays and JSON, with checksums and no pickle.

The layout follows the dataclasses of `saved.py`: an array is a file named by its path of
fields, and every other field is an entry of `values.json`.
"""

import dataclasses
import hashlib
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
import orjson

from ucc_model.bundle.model import Manifest, Model
from ucc_model.durable import move_durably
from ucc_model.errors import UserError

FORMAT = 1
MANIFEST, VALUES = "manifest.json", "values.json"
STAGING = ".staging"


class DamagedBundleError(UserError):
    pass


def write_bundle(models: Path, model: Model, attachments: Mapping[str, bytes]) -> None:
    """The folder appears whole or not at all. One writer at a time."""
    staging = models / STAGING
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    values = {}
    for name, value in _flatten(model):
        if isinstance(value, np.ndarray):
            np.save(staging / f"{name}.npy", value, allow_pickle=False)
        else:
            values[name] = value
    for name, content in {VALUES: orjson.dumps(values), **attachments}.items():
        (staging / name).write_bytes(content)
    checksums = {path.name: checksum(path) for path in sorted(staging.iterdir())}
    manifest = {"format": FORMAT, "model": model.data.manifest, "checksums": checksums}
    (staging / MANIFEST).write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
    move_durably(staging, models / model.version)


def read_bundle(folder: Path) -> Model:
    """Checks every file, then maps the arrays so that workers share them."""
    try:
        checksums = _read_manifest(folder)["checksums"]
        for name, expected in checksums.items():
            if checksum(folder / name) != expected:
                raise ValueError(f"{name} does not match its checksum")
        fields = orjson.loads((folder / VALUES).read_bytes())
        for name in checksums:
            if name.endswith(".npy"):
                fields[name.removesuffix(".npy")] = np.asarray(np.load(folder / name, "r"))
        model: Model = _assemble(Model, fields)
    except (OSError, ValueError, KeyError) as error:
        raise DamagedBundleError(f"Model {folder.name} is damaged: {error}") from error
    return model


def list_bundles(models: Path) -> list[Manifest]:
    """Oldest first. A folder with no readable manifest is left out."""
    found = []
    for folder in models.glob("[!.]*"):
        try:
            found.append(Manifest(**_read_manifest(folder)["model"]))
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return sorted(found, key=lambda manifest: manifest.created)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(*inputs: Path | None) -> str:
    """Changes whenever an input file does. It reads none of them, however large."""
    found = [path.stat() for path in inputs if path]
    return " ".join(f"{each.st_size}:{each.st_mtime_ns}" for each in found)


def _read_manifest(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = orjson.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] > FORMAT:
        raise UserError(
            f"Model {folder.name} has format {manifest['format']}, and this release reads up to "
            f"{FORMAT}. Upgrade UCC."
        )
    return manifest


def _flatten(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(value):
        child = getattr(value, field.name)
        if dataclasses.is_dataclass(child):
            yield from _flatten(child, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, child


def _assemble(kind: Any, fields: Mapping[str, Any], prefix: str = "") -> Any:
    return kind(
        **{
            name: _assemble(hint, fields, f"{prefix}{name}.")
            if dataclasses.is_dataclass(hint)
            else fields[prefix + name]
            for name, hint in get_type_hints(kind).items()
        }
    )
