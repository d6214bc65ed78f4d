"""Items' typed attributes, a column for each. A column holds each distinct value once."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import nan

import numpy as np

from ucc_model.arrays import NO_ROWS, Floats, Lists, Mask, Rows, with_room
from ucc_model.data.attribute_values import Key, Kind, Value, date_seconds, kind_of
from ucc_model.data.ids import Vocabulary

NO_VALUE = 0
"""The code of an item that lacks the attribute."""


@dataclass(frozen=True)
class StoredColumn:
    values: list[Value | None]
    """By code, so the first is None."""
    codes: Rows
    """Beside `Attributes.ids`."""


@dataclass(frozen=True)
class Attributes:
    """As a catalogue holds them."""

    ids: list[str] = field(default_factory=list)
    columns: dict[str, StoredColumn] = field(default_factory=dict)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return Vocabulary(self.ids).rows

    def of(self, item_id: str) -> dict[str, Value]:
        if (row := self._rows.get(item_id)) is None:
            return {}
        found = {name: each.values[each.codes[row]] for name, each in self.columns.items()}
        return {name: value for name, value in found.items() if value is not None}

    def edited(self, edits: Iterable[tuple[str, str, Value | None]]) -> "Attributes":
        """With each (item id, name, value) set. None removes a value."""
        items = Vocabulary(self.ids)
        live = self.by_row(items)
        for item_id, name, value in edits:
            if name not in live:
                live[name] = Column()
            live[name].set(items.add(item_id), value)
        return Attributes(items.ids, {name: live[name].stored(len(items)) for name in live})

    def by_row(self, items: Vocabulary) -> dict[str, "Column"]:
        """Columns that can be edited, by the rows of `items`, which gains the ids that it lacks."""
        rows = items.add_all(self.ids)
        return {name: Column.of(stored, rows) for name, stored in self.columns.items()}


class Column:
    """One attribute by item row. A test of it looks at each distinct value once."""

    def __init__(self) -> None:
        self.values: list[Value | None] = [None]
        self.numbers: Floats = np.full(1, nan)
        """By code: the number, or NaN. It may be longer than `values`."""
        self.seconds: Floats = np.full(1, nan)
        """The same for dates."""
        self.holders: dict[str | bool, list[int]] = {}
        """For each text and boolean, the codes of the values that are it or hold it."""
        self.kinds = Counter[Kind]()
        """How many items have a value of each kind."""
        self.version = 0
        """It changes with each edit."""
        self._codes: Rows = np.zeros(0, np.int32)
        self._code_of: dict[Hashable, int] = {None: NO_VALUE}
        self._rows_by_code: Lists | None = None

    @classmethod
    def of(cls, stored: StoredColumn, rows: Rows) -> "Column":
        """`rows` has the item row for each of the stored codes."""
        column = cls()
        codes = np.array([column._code(value) for value in stored.values], np.int32)
        column.codes(int(rows.max(initial=-1)) + 1)[rows] = codes[stored.codes]
        for value, count in zip(column.values, np.bincount(column._codes).tolist(), strict=False):
            column._count(value, count)
        return column

    def codes(self, length: int) -> Rows:
        """Of the first `length` item rows."""
        self._codes = with_room(self._codes, length)
        return self._codes[:length]

    def get(self, row: int) -> Value | None:
        return self.values[self._codes.item(row)] if row < len(self._codes) else None

    def keys(self, row: int) -> Sequence[Key]:
        """The item's value, or the entries of its list."""
        if (value := self.get(row)) is None:
            return ()
        return value if isinstance(value, list) else (value,)

    def set(self, row: int, value: Value | None) -> None:
        code, codes = self._code(value), self.codes(row + 1)
        if code != codes[row]:
            self._count(self.values[codes[row]], -1)
            self._count(value, 1)
            codes[row] = code
            self.version, self._rows_by_code = self.version + 1, None

    def holds_any(self, keys: Collection[Key]) -> Mask:
        """By code: the value is one of these, or is a list with one."""
        codes: list[int] = []
        for key in keys:
            if isinstance(key, str | bool):
                codes += self.holders.get(key, ())
            elif key in self._code_of:
                codes.append(self._code_of[key])
        found = np.zeros(len(self.numbers), bool)
        found[codes] = True
        return found

    def rows_like(self, rows: Rows) -> Rows:
        """All items that have the same value as one of these."""
        if self._rows_by_code is None:
            everyone = np.arange(len(self._codes))
            self._rows_by_code = Lists.group(self._codes, everyone, len(self.values))
        codes = set(self._codes[rows[rows < len(self._codes)]].tolist()) - {NO_VALUE}
        return np.concatenate([NO_ROWS, *(self._rows_by_code[code] for code in codes)])

    def stored(self, length: int) -> StoredColumn:
        """Without the values that no item has any more."""
        used, codes = np.unique(np.append(NO_VALUE, self.codes(length)), return_inverse=True)
        return StoredColumn([self.values[code] for code in used], codes[1:].astype(np.int32))

    def _count(self, value: Value | None, items: int) -> None:
        if value is not None and items:
            kind = kind_of(value)
            self.kinds[kind] += items
            if not self.kinds[kind]:
                del self.kinds[kind]

    def _code(self, value: Value | None) -> int:
        code = self._code_of.setdefault(_key(value), len(self.values))
        if value is not None and code == len(self.values):
            self.values.append(value)
            self.numbers = with_room(self.numbers, code + 1, nan)
            self.seconds = with_room(self.seconds, code + 1, nan)
            if isinstance(value, bool | str | list):
                for each in value if isinstance(value, list) else [value]:
                    self.holders.setdefault(each, []).append(code)
            else:
                self.numbers[code] = value
            if isinstance(value, str) and (seconds := date_seconds(value)) is not None:
                self.seconds[code] = seconds
        return code


def values_of(columns: Mapping[str, Column], row: int) -> dict[str, Value]:
    return {name: value for name in columns if (value := columns[name].get(row)) is not None}


def _key(value: Value | None) -> Hashable:
    if isinstance(value, bool):
        return bool, value  # or True would be 1
    return tuple(value) if isinstance(value, list) else value
