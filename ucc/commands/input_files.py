"""A command's files, read under the home's types and with the options that worked last time."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from ucc.commands.terminal import err
from ucc_model.data.effects import Effects
from ucc_service.home import Home
from ucc_service.runtime.event_types import stored_effects
from ucc_service.store.records import Setting
from ucc_service.store.store import Store
from ucc_trainer.reading.files import Export, ItemsFile, read_interactions, read_items_file
from ucc_trainer.reading.layout import OtherColumnsError
from ucc_trainer.reading.options import ReadOptions
from ucc_trainer.reading.summary import unused_of

READING = "reading"
"""The setting that holds fields of `ReadOptions`."""
Read = TypeVar("Read")


@dataclass
class InputFiles:
    given: ReadOptions
    effects: Effects = field(default_factory=Effects)
    remembered: dict[str, Any] = field(default_factory=dict)
    worked: dict[str, Any] = field(default_factory=dict)
    """What `remember` will change."""

    @classmethod
    def of(cls, home: Home, given: ReadOptions) -> "InputFiles":
        """A home that does not exist yet is not made."""
        if not home.is_in_use:
            return cls(given)
        with Store(home) as store, store.reading() as reader:
            return cls(given, stored_effects(reader), reader.setting(READING) or {})

    def interactions(self, path: Path) -> Export:
        export, options = self._read(lambda each: read_interactions(path, each, self.effects), "")
        self._note(options, "", export.header, export.summary.unused_columns)
        return export

    def items(self, path: Path, known_ids: Collection[str] = ()) -> ItemsFile:
        found, options = self._read(lambda each: read_items_file(path, each, known_ids), "item_")
        columns = found.rows.columns
        self._note(options, "item_", columns.table.header, unused_of(columns))
        return found

    def remember(self, store: Store) -> None:
        """For a training that succeeded."""
        changed = {name: value for name, value in (self.remembered | self.worked).items() if value}
        if changed != self.remembered:
            store.append([Setting(READING, changed)])

    def _read(self, read: Callable[[ReadOptions], Read], prefix: str) -> tuple[Read, ReadOptions]:
        """With the given options laid over the remembered ones, if those fit the file."""
        old = {} if self.given.afresh else _of_file(self.remembered, prefix)
        if old:
            given = {name: value for name, value in asdict(self.given).items() if value}
            columns = f"{prefix}columns"
            merged = old | given | {columns: old.get(columns, {}) | given.get(columns, {})}
            options = ReadOptions(**merged)
            shown = {name: value for name, value in old.items() if "made_for" not in name}
            err.print(f"Reading with the last training's options, {shown}. --afresh drops them.")
            try:
                return read(options), options
            except OtherColumnsError:
                err.print("They were for other columns, so they are left out.")
        return read(self.given), self.given

    def _note(
        self, options: ReadOptions, prefix: str, header: list[str], unused: list[str]
    ) -> None:
        worked = _of_file(asdict(replace(options, made_for=(), item_made_for=())), prefix)
        # A file that needs no options, such as one to append, leaves the usual file's alone.
        if any(worked.values()):
            used = [name for name in header if name not in unused and "(no name)" not in name]
            self.worked |= worked | {f"{prefix}made_for": used}
        elif options.afresh:
            self.worked |= worked


def _of_file(options: dict[str, Any], prefix: str) -> dict[str, Any]:
    """The items file's options if `prefix` is `item_`, and the other file's if it is empty."""
    return {
        name: value
        for name, value in options.items()
        if name.startswith("item_") == bool(prefix) and name != "afresh"
    }
