"""A home as one tar file: the store, the admin key, and the live and the previous bundle.

The store's rows are in parts of bounded size, so neither direction holds them all in memory.
`log.json` comes last, and has the format and each part's checksum.
"""

import hashlib
import io
import re
import shutil
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Table, delete, select, union

from ucc_model.bundle.files import DamagedBundleError, checksum, read_bundle
from ucc_model.data.ids import erasure_digest
from ucc_model.durable import move_durably
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases.promotion import previous_release
from ucc_service.runtime.state import require_release
from ucc_service.store import format_1, tables
from ucc_service.store.format_1 import Rows
from ucc_service.store.reader import Reader
from ucc_service.store.records import Erasure, Release
from ucc_service.store.store import Store, StoreDamagedError, StoreLostError
from ucc_service.store.tables import FORMAT, RECORD_TABLES
from ucc_service.store.writer import Writer

CONTENTS = "log.json"
ROWS_PER_PART = 10_000
ENTRY_NAME = re.compile(r"(store/|models/[\w-]+/)?\w[\w.-]*")  # nothing can land outside the home
SAVED_TABLES = [table for table in tables.metadata.sorted_tables if table is not tables.head]


def backup(home: Home, store: Store, target: Path) -> None:
    """Safe while the service runs: the store is read up to one position, and bundles are fixed."""
    partial = target.with_name(f"{target.name}.partial")
    with home.lock("release"):
        release = require_release(home, store)
        try:
            partial.touch(0o600)
            with tarfile.open(partial, "w") as archive:
                for version in _versions_to_save(home, release):
                    archive.add(home.models / version, f"models/{version}")
                if home.key_file.exists():
                    archive.add(home.key_file, home.key_file.name)
                with store.reading() as reader:
                    _add_store(archive, reader)
            move_durably(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def _versions_to_save(home: Home, release: Release) -> set[str]:
    """The live bundles, and the latest whole one to roll back to."""
    live = set(release.bundles)
    for version in live:
        try:
            read_bundle(home.models / version)
        except DamagedBundleError as error:
            raise UserError(f"{error}. Run `ucc rollback` or `ucc train FILE` first.") from None
    previous = previous_release(home, release)
    return live | set(previous.bundles if previous else ())


def _add_store(archive: tarfile.TarFile, reader: Reader) -> None:
    def add(name: str, value: object) -> str:
        content = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
        entry = tarfile.TarInfo(name)
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
        return hashlib.sha256(content).hexdigest()

    parts = {}
    for number, (table, rows) in enumerate(_all_rows(reader)):
        columns = [str(column.name) for column in table.columns]
        part = {"table": str(table.name), "columns": columns, "rows": list(map(tuple, rows))}
        parts[f"store/{number}.json"] = add(f"store/{number}.json", part)
    add(CONTENTS, {"format": FORMAT, "head": reader.head, "parts": parts})


def _all_rows(reader: Reader) -> Iterator[tuple[Table, Sequence[Any]]]:
    for table in SAVED_TABLES:
        if table is not tables.events:
            for rows in reader.connection.execute(select(table)).partitions(ROWS_PER_PART):
                yield table, rows
    for rows in reader.event_rows(ROWS_PER_PART):
        yield tables.events, rows


def restore(home: Home, source: Path, replace: bool) -> None:
    """Erasures that this home knows of are applied to what comes back."""
    with ExitStack() as stack:
        stack.enter_context(home.at_rest("a restore"))
        if not replace and _is_in_use(home):
            raise UserError(
                f"{home.root} already has a model. Use an empty home, or pass --replace."
            )
        shutil.rmtree(unpacked_into := home.root / ".restoring", ignore_errors=True)
        stack.callback(shutil.rmtree, unpacked_into, ignore_errors=True)
        unpacked = Home(unpacked_into)
        unpacked.create()
        with _whole_backup(source):
            contents = _unpack(source, unpacked)

        erased_here = _known_erasures(home)
        store = stack.enter_context(Store.salvaged(home))
        home.models.mkdir(exist_ok=True)
        restored = {folder.name for folder in unpacked.models.iterdir()}
        for version in restored:
            shutil.rmtree(home.models / version, ignore_errors=True)
            move_durably(unpacked.models / version, home.models / version)
        with store.writing(scrub=True) as writer:
            _replace_rows(writer, _saved_rows(unpacked, contents), contents["head"])
            _erase_again(writer, erased_here)
        for folder in home.models.iterdir():
            if folder.name not in restored:
                shutil.rmtree(folder)  # it read changes that are gone
        if unpacked.key_file.exists():
            unpacked.key_file.chmod(0o600)
            move_durably(unpacked.key_file, home.key_file)


def _is_in_use(home: Home) -> bool:
    try:
        with Store(home) as store:
            return store.release() is not None
    except StoreLostError:
        return True


def _known_erasures(home: Home) -> list[Erasure]:
    try:
        with Store(home, accept_loss=True) as store, store.reading() as reader:
            return reader.records(Erasure)
    except StoreDamagedError:
        return []


def _replace_rows(writer: Writer, saved: Iterable[tuple[str, Rows]], head: int) -> None:
    """Positions are kept, because bundles refer to them."""
    for table in SAVED_TABLES:
        writer.connection.execute(delete(table))
    for name, rows in saved:
        table = tables.metadata.tables[name]
        columns = table.columns.keys()
        writer.insert_rows(table, [[row[column] for column in columns] for row in rows])
    writer.move_head(max(head, writer.head))  # other hosts remember how far the store had come


def _erase_again(writer: Writer, erased_here: list[Erasure]) -> None:
    in_backup = {each.digest: each.time for each in writer.records(Erasure)}
    later = {each.digest: each for each in erased_here if each.time > in_backup.get(each.digest, 0)}
    if later:
        personal = tables.events, *tables.USERS_RESULTS
        user_ids = writer.connection.scalars(union(*(select(each.c.user_id) for each in personal)))
        for user_id in [each for each in user_ids if erasure_digest(each) in later]:
            writer.erase(user_id)
        writer.append(later.values())


def _unpack(source: Path, into: Home) -> dict[str, Any]:
    """Extracts and checks a backup. Returns what its `log.json` says."""
    with tarfile.open(source) as archive:
        for entry in archive:
            if entry.isfile() and ENTRY_NAME.fullmatch(entry.name):
                archive.extract(entry, into.root, set_attrs=False)
    contents: dict[str, Any] = orjson.loads((into.root / CONTENTS).read_bytes())
    if contents["format"] > FORMAT:
        raise UserError(f"{source} is from a later release. Upgrade UCC.")
    for name, expected in contents.get("parts", {}).items():
        if not ENTRY_NAME.fullmatch(name) or checksum(into.root / name) != expected:
            raise ValueError(f"{name} does not match its checksum")
    releases = (
        rows for name, rows in _saved_rows(into, contents) if name == RECORD_TABLES[Release].name
    )
    (release,) = next(releases, [])
    for version in set(Release(**release).bundles):
        read_bundle(into.models / version)
    return contents


def _saved_rows(unpacked: Home, contents: dict[str, Any]) -> Iterator[tuple[str, Rows]]:
    """Yields a table's name with some of its rows."""
    if contents["format"] == 1:
        old = contents["records"]
        starts = range(0, len(old), ROWS_PER_PART)
        yield from format_1.upgraded(old[first : first + ROWS_PER_PART] for first in starts)
        return
    for name in contents["parts"]:
        part = orjson.loads((unpacked.root / name).read_bytes())
        yield part["table"], [dict(zip(part["columns"], row, strict=True)) for row in part["rows"]]


@contextmanager
def _whole_backup(source: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, tarfile.TarError, EOFError, ValueError, KeyError) as error:
        raise UserError(f"{source} is not a whole backup: {error}") from None
