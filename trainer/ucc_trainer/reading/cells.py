"""A column of text as its distinct values, so that each rule looks at a value only once."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from ucc_model.arrays import Mask, Rows
from ucc_model.errors import UserError

BLANK = -1
# What programs write where they have no value. `NA` is not among them: it is a fine id.
PLACEHOLDERS = [
    *("", "(not set)", "(none)", "(null)", "undefined", "null", "NULL", "None", "nan", "NaN"),
    *("N/A", "n/a", "#N/A", "<NA>", "\\N", "[object Object]"),
]
NO_NUMBER = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n"]
NEGATIVE = "^[-\u2212(].*\\d|\\d-$"
"""As accountants write it too: -3, (3), 3-."""
YES, NO = ["1", "1.0", "true", "t", "yes", "y"], ["0", "0.0", "false", "f", "no", "n"]


class BadCellError(UserError):
    def __init__(self, entry: int, message: str) -> None:
        """`entry` is the cell's place in the table, which knows its row in the file."""
        super().__init__(message)
        self.entry = entry


@dataclass(frozen=True)
class Column:
    values: pl.Series
    """Distinct, and never null."""
    codes: Rows
    """Each row's place in `values`, or BLANK."""

    @classmethod
    def of(cls, texts: pl.Series) -> "Column":
        """Without spaces around the values, and with placeholders blank."""
        return cls.exactly(texts).map(tidy)

    @classmethod
    def exactly(cls, texts: pl.Series) -> "Column":
        # Four times as fast as a Polars Categorical. Of a million ids, two share a hash once in
        # 36 million readings, and the random seed keeps anyone from arranging that.
        hashes = texts.hash(secrets.randbits(64)).to_numpy()
        codes, firsts = _number(hashes, texts.is_null().to_numpy())
        return cls(texts.gather(firsts), codes)

    @classmethod
    def blank(cls, rows: int) -> "Column":
        return cls(pl.Series(dtype=pl.String), np.broadcast_to(np.int32(BLANK), rows))

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def filled(self) -> Mask:
        return self.codes != BLANK if len(self.values) else np.zeros(len(self), bool)

    @cached_property
    def count(self) -> int:
        """How many rows are filled."""
        return int(np.count_nonzero(self.filled))

    def map(self, change: Callable[[pl.Series], pl.Series]) -> "Column":
        """With each value changed. Those that become equal are merged, and nulls are blank."""
        changed = change(self.values)
        if changed.equals(self.values):
            return self
        merged = Column.exactly(changed)
        return Column(merged.values, self.spread(merged.codes, BLANK))

    def spread(self, by_value: pl.Series | NDArray[Any], blank: float) -> NDArray[Any]:
        """From an entry for each value to an entry for each row."""
        known = np.asarray(by_value)
        padded = np.append(known, np.array(blank, known.dtype))
        return padded[self.codes] if len(known) or blank else np.zeros(len(self), known.dtype)

    def matches(self, pattern: str) -> Mask:
        """The rows in which the pattern is found, whatever the case."""
        found = self.values.str.contains(f"(?i){pattern}")
        return self.spread(found, False) if found.any() else np.zeros(len(self), bool)

    def texts(self, entries: Rows | slice = slice(None)) -> pl.Series:
        return self.values.extend_constant(None, 1).gather(self.codes[entries])

    def in_use(self) -> pl.Series:
        """For each value, whether a row has it."""
        used = np.zeros(len(self.values) + 1, bool)
        used[self.codes] = True
        return pl.Series(used[:-1])

    def take(self, entries: Rows | Mask | slice) -> "Column":
        return Column(self.values, self.codes[entries])

    def blanked(self, rows: Mask) -> "Column":
        return Column(self.values, np.where(rows, BLANK, self.codes)) if rows.any() else self

    def otherwise(self, other: "Column") -> "Column":
        """With the blank rows taken from `other`."""
        if self.count == len(self) or not other.count:
            return self
        both = Column.exactly(pl.concat([self.values, other.values]))
        own, others = np.split(both.codes, [len(self.values)])
        codes = np.where(self.filled, self.spread(own, BLANK), other.spread(others, BLANK))
        return Column(both.values, codes)

    def first_in(self, groups: "Column") -> "Column":
        """For each row, the first value that any row of its group has."""
        entries = np.flatnonzero(self.filled & groups.filled)[::-1]
        firsts = np.full(len(groups.values), BLANK, np.int32)
        firsts[groups.codes[entries]] = self.codes[entries]
        return Column(self.values, groups.spread(firsts, BLANK))

    def filled_within(self, groups: "Column") -> "Column":
        """With each blank row given its group's first value."""
        if self.count in (0, len(self)) or not groups.count:
            return self
        return Column(self.values, np.where(self.filled, self.codes, self.first_in(groups).codes))

    def varies_within(self, groups: "Column") -> Mask:
        """The rows whose value is not their group's first."""
        varies: Mask = (self.codes != self.first_in(groups).codes) & self.filled & groups.filled
        return varies

    def refuse(self, bad_values: pl.Series, role: str, problem: str) -> None:
        """Stop at the first row that has one of those values."""
        if bad_values.any() and (bad := self.spread(bad_values.fill_null(False), False)).any():
            entry = int(bad.argmax())
            value = self.values[int(self.codes[entry])]
            raise BadCellError(entry, f"the {role} {value[:60]!r} {problem}")

    def as_ids(self, blank: str) -> tuple[list[str], Rows]:
        """The values in use, with `blank` for the blank rows, and each row's place among them."""
        if not self.count:
            return [blank], np.zeros(len(self), np.int32)
        used = np.append(self.in_use(), self.count < len(self))
        ids = self.values.extend_constant(blank, 1).filter(used).to_list()
        if used[:-1].all() and not used[-1]:
            return ids, self.codes
        return ids, (np.cumsum(used, dtype=np.int32) - 1)[self.codes]


def tidy(texts: pl.Series) -> pl.Series:
    stripped = texts.str.strip_chars()
    return stripped.set(stripped.is_in(PLACEHOLDERS), None)


def blanks_as_null(texts: pl.Series) -> pl.Series:
    """In lower case. For numbers and times only."""
    return texts.str.to_lowercase().replace(NO_NUMBER, None)


def as_numbers(texts: pl.Series) -> pl.Series:
    """With a decimal point or comma. Null where there is no finite number."""
    numbers = texts.str.replace_many([",", "\u2212"], [".", "-"]).cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(False), None)


@njit(cache=True, nogil=True)
def _number(hashes: NDArray[np.uint64], blank: Mask) -> tuple[Rows, Rows]:
    """Numbers equal hashes alike, as they appear. Returns each row's number, and its first row."""
    codes, firsts = np.full(len(hashes), BLANK, np.int32), np.empty(len(hashes), np.int32)
    slots, count = np.zeros((1024, 2), np.uint64), 0  # a hash, and its number plus one
    for row in range(len(hashes)):
        if blank[row]:
            continue
        slot = _slot(slots, hashes[row])
        if not slots[slot, 1]:
            firsts[count] = row
            count += 1
            slots[slot, 0], slots[slot, 1] = hashes[row], count
        codes[row] = slots[slot, 1] - 1
        if 2 * count > len(slots):
            old, slots = slots, np.zeros((2 * len(slots), 2), np.uint64)
            for each in range(len(old)):
                if old[each, 1]:
                    slot = _slot(slots, old[each, 0])
                    slots[slot, 0], slots[slot, 1] = old[each, 0], old[each, 1]
    return codes, firsts[:count].copy()


@njit(cache=True, inline="always")
def _slot(slots: NDArray[np.uint64], hash_: np.uint64) -> int:
    """Where the hash is, or else the free slot where it belongs."""
    last = len(slots) - 1
    slot = int(np.int64(hash_) & last)
    while slots[slot, 1] and slots[slot, 0] != hash_:
        slot = (slot + 1) & last
    return slot
