"""A model on disk: an immutable folder of NumPy arrays and JSON, with checksums and no pickle.

`manifest.json` names the parts with their versions, and every file with its checksum. A part's
values are in `PART.json`, and each of its arrays in `PART.NAME.npy`.
"""

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from ucc_model.bundle import format1
from ucc_model.bundle.model import Manifest, Model
from ucc_model.bundle.parts import PART_VERSION, Part, from_parts, to_parts
from ucc_model.durable import move_durably
from ucc_model.errors import UserError

FORMAT = 2
MANIFEST = "manifest.json"
STAGING = ".staging"


class DamagedBundleError(UserError):
    pass


def write_bundle(models: Path, model: Model, attachments: Mapping[str, bytes]) -> None:
    """The folder appears whole or not at all. One writer at a time."""
    staging = models / STAGING
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        parts = to_parts(model)
        for name, part in parts.items():
            _write_part(staging, name, part)
        for name, content in attachments.items():
            (staging / name).write_bytes(content)
        manifest = {
            "format": FORMAT,
            "model": model.data.manifest,
            "parts": dict.fromkeys(parts, PART_VERSION),
            "checksums": {path.name: checksum(path) for path in sorted(staging.iterdir())},
        }
        (staging / MANIFEST).write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
        move_durably(staging, models / model.version)
    finally:
        shutil.rmtree(staging, ignore_errors=True)  # on a full disk, it is what fills it


def read_bundle(folder: Path) -> Model:
    """Checks every file, then maps the arrays so that workers share them."""
    try:
        manifest = _read_manifest(folder)
        checksums = manifest["checksums"]
        for name, expected in checksums.items():
            if checksum(folder / name) != expected:
                raise ValueError(f"{name} does not match its checksum")
        # Mapped copy-on-write, as the compiled loops take read-only arrays for another type.
        arrays = {
            name.removesuffix(".npy"): np.asarray(np.load(folder / name, "c"))
            for name in checksums
            if name.endswith(".npy")
        }
        if manifest["format"] == 1:
            parts = format1.upgrade(arrays | orjson.loads((folder / "values.json").read_bytes()))
        else:
            parts = {name: _read_part(folder, name, arrays) for name in manifest["parts"]}
        return from_parts(_describe(manifest), parts)
    except (OSError, ValueError, KeyError) as error:
        raise DamagedBundleError(f"Model {folder.name} is damaged: {error}") from error


def list_bundles(models: Path) -> list[Manifest]:
    """Oldest first, by how far each read the store, as a clock may have been wrong.

    A folder with no readable manifest is left out.
    """
    found = []
    for folder in models.glob("[!.]*"):
        try:
            found.append(_describe(_read_manifest(folder)))
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return sorted(found, key=lambda manifest: (manifest.log_position, manifest.created))


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(*inputs: Path | None) -> str:
    """Changes whenever an input file does. It reads none of them, however large."""
    parts = (sorted(path.rglob("*")) if path.is_dir() else [path] for path in inputs if path)
    found = [path.stat() for paths in parts for path in paths]
    return " ".join(f"{each.st_size}:{each.st_mtime_ns}" for each in found)


def _read_manifest(folder: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = orjson.loads((folder / MANIFEST).read_bytes())
    if manifest["format"] > FORMAT:
        raise UserError(
            f"Model {folder.name} has format {manifest['format']}, and this release reads up to "
            f"{FORMAT}. Upgrade UCC."
        )
    return manifest


def _describe(manifest: dict[str, Any]) -> Manifest:
    """An entry that the file lacks takes its default, so that entries can be added."""
    stored = manifest["model"]
    if manifest["format"] == 1:
        stored = format1.upgrade_manifest(stored)
    names = {each.name for each in fields(Manifest)} & stored.keys()
    return Manifest(**{name: stored[name] for name in names})


def _write_part(folder: Path, name: str, part: Part) -> None:
    values = {}
    for key, value in part.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.{key}.npy", value, allow_pickle=False)
        else:
            values[key] = value
    (folder / f"{name}.json").write_bytes(orjson.dumps(values))


def _read_part(folder: Path, name: str, arrays: Mapping[str, Any]) -> Part:
    part: Part = orjson.loads((folder / f"{name}.json").read_bytes())
    prefix = f"{name}."
    return part | {key[len(prefix) :]: arrays[key] for key in arrays if key.startswith(prefix)}
