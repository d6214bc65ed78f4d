"""A home as one tar file: the log, the admin key, and the live and the previous bundle."""

import io
import re
import shutil
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import orjson

from ucc_model.bundle.files import read_bundle
from ucc_model.data.ids import erasure_digest
from ucc_model.durable import move_durably
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.runtime.state import require_release
from ucc_service.store import records
from ucc_service.store.log import Log
from ucc_service.store.records import Record

FORMAT = 1
LOG = "log.json"
ENTRY_NAME = re.compile(r"(models/[\w-]+/)?\w[\w.]*")  # nothing can land outside the home


def backup(home: Home, log: Log, target: Path) -> None:
    """Safe while the service runs: the log is read in one statement, and bundles never change."""
    partial = target.with_name(f"{target.name}.partial")
    with home.lock("release"):
        release = require_release(home, log)
        with log.reading() as reader:
            changes, head = reader.after(0), reader.head()
        content = orjson.dumps(
            {"format": FORMAT, "head": head, "records": list(map(tuple, changes))}
        )
        try:
            partial.touch(0o600)
            with tarfile.open(partial, "w") as archive:
                entry = tarfile.TarInfo(LOG)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
                for version in {release.model, release.data, *release.earlier[-1:]}:
                    read_bundle(home.models / version)
                    archive.add(home.models / version, f"models/{version}")
                if home.key_file.exists():
                    archive.add(home.key_file, home.key_file.name)
            move_durably(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def restore(home: Home, log: Log, source: Path, replace: bool) -> None:
    """Erasures that this home knows of are applied to what comes back."""
    with ExitStack() as stack:
        try:
            for name in ("serving", "train", "release"):
                stack.enter_context(home.lock(name, wait=0))
        except BlockingIOError:
            raise UserError("Stop the service and the trainer before a restore.") from None
        if log.release() and not replace:
            raise UserError(
                f"{home.root} already has a model. Use an empty home, or pass --replace."
            )
        unpacked = Home(Path(stack.enter_context(tempfile.TemporaryDirectory(dir=home.root))))
        changes, head = _unpack(source, unpacked)

        home.models.mkdir(exist_ok=True)
        restored = {folder.name for folder in unpacked.models.iterdir()}
        for version in restored:
            shutil.rmtree(home.models / version, ignore_errors=True)
            move_durably(unpacked.models / version, home.models / version)
        with log.writing(scrub=True) as writer:
            known = {
                change.subject: change.time for change in changes if change.kind == records.ERASURE
            }
            later = {
                e.subject: e
                for e in writer.of_kind(records.ERASURE)
                if e.time > known.get(e.subject, 0)
            }
            kept = (
                c
                for c in changes
                if c.kind != records.EVENT or erasure_digest(c.subject) not in later
            )
            writer.replace_all(kept, head)
            writer.append(list(later.values()))
        for folder in home.models.iterdir():
            if folder.name not in restored:
                shutil.rmtree(folder)  # its log position belongs to the log that is gone
        if unpacked.key_file.exists():
            unpacked.key_file.chmod(0o600)
            move_durably(unpacked.key_file, home.key_file)


def _unpack(source: Path, into: Home) -> tuple[list[Record], int]:
    try:
        with tarfile.open(source) as archive:
            for entry in archive:
                if entry.isfile() and ENTRY_NAME.fullmatch(entry.name):
                    archive.extract(entry, into.root, set_attrs=False)
        content = orjson.loads((into.root / LOG).read_bytes())
        if content["format"] > FORMAT:
            raise UserError(f"{source} is from a later release. Upgrade UCC.")
        changes = list(map(Record._make, content["records"]))
        (release,) = (
            c.content for c in changes if (c.kind, c.detail) == (records.SETTING, records.RELEASE)
        )
        for version in (release["model"], release["data"]):
            read_bundle(into.models / version)
    except (OSError, tarfile.TarError, EOFError, ValueError, KeyError) as error:
        raise UserError(f"{source} is not a whole backup: {error}") from None
    return changes, content["head"]
