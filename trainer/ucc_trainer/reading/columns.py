"""Which column has a role, by its name and its values. What the file leaves open is asked."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import polars as pl

from ucc_model.errors import UserError
from ucc_model.limits import MAX_ID_LENGTH
from ucc_trainer.reading.cells import Column
from ucc_trainer.reading.layout import Layout
from ucc_trainer.reading.names import ITEM_ID, SKU, is_named
from ucc_trainer.reading.table import Table

# A few lines without an id are postage or tips. More than this are products.
MOST_WITHOUT_ID = 0.1


class Columns:
    """Hands out a table's columns by role, and notes which were used."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table, self.layout = table, layout
        self.used: dict[str, list[str]] = {}
        self._read: dict[str, Column] = {}

    def __len__(self) -> int:
        return self.table.cells.height

    def __getitem__(self, name: str) -> Column:
        if name not in self._read:
            self._read[name] = Column.of(self.table.cells[name])
        return self._read[name]

    def load(self, *roles: str) -> None:
        """Read the roles' likeliest columns side by side, which is only quicker."""
        names = {name for role in roles for rank in self.ranks(role)[:1] for name in rank}
        with ThreadPoolExecutor() as threads:
            list(threads.map(self.__getitem__, names))

    def is_given(self, role: str) -> bool:
        return role in self.layout.given

    def is_used(self, name: str) -> bool:
        return any(name in names for names in self.used.values())

    def ranks(self, role: str, suits: Callable[[str], bool] = lambda _: True) -> list[list[str]]:
        """As `Layout.ranks`, less the columns that are empty or that `suits` turns down."""
        ranks = self.layout.ranks(role, self.table.names)
        if self.is_given(role):
            return ranks
        kept = ([name for name in rank if self._has_values(name) and suits(name)] for rank in ranks)
        return [rank for rank in kept if rank]

    def use(self, role: str, names: Sequence[str]) -> Column:
        """Each row's first value in those columns."""
        if not names:
            return Column.blank(len(self))
        self.used[role] = list(dict.fromkeys([*self.used.get(role, []), *names]))
        return reduce(Column.otherwise, (self[name] for name in names))

    def best(self, role: str, suits: Callable[[str], bool] = lambda _: True) -> Column:
        """The role's column, which is blank if there is none."""
        return self.use(role, self.settle(role, next(iter(self.ranks(role, suits)), [])))

    def every(self, role: str) -> dict[str, Column]:
        """For a role that several columns may have at once."""
        return {name: self.use(role, [name]) for rank in self.ranks(role) for name in rank}

    def settle(self, role: str, names: list[str]) -> list[str]:
        """Of equally likely columns, those to read as one."""
        if len(names) < 2 or self._agree(names):
            return names
        fullest = max(self[name].count for name in names)
        names = [name for name in names if 2 * self[name].count > fullest]
        outermost = min(name.count(".") for name in names)
        if role != "item":
            names = [name for name in names if name.count(".") == outermost]
        if len(names) > 1 and not self._agree(names):
            raise self.ambiguous(role, names)
        return names

    def item_names(self, ranks: list[list[str]]) -> list[str]:
        """A product id goes before a SKU only where both tell the same items apart."""
        names = self.settle("item", ranks[0])
        if len(ranks) < 2 or not is_named(names[0], ITEM_ID) or not is_named(ranks[1][0], SKU):
            return names
        ids, skus = self[names[0]], self[ranks[1][0]]
        if 2 * ids.count < skus.count and len(names) == 1:
            return self.settle("item", ranks[1])
        differ = ids.varies_within(skus).any() or skus.varies_within(ids).any()
        if differ and 2 * skus.count > ids.count:
            raise self.ambiguous("item", [names[0], ranks[1][0]])
        return names

    def ambiguous(self, role: str, names: Sequence[str]) -> UserError:
        options = " or ".join(self.layout.column_option(role, name) for name in names)
        return UserError(
            f"{' and '.join(map(repr, names))} could each be the {role} column. Use {options}."
        )

    def require_item_ids(self, item: Column, others: Sequence[str]) -> None:
        """Stop if many rows have no id, though one of the `others` shows that they are items."""
        if self.is_given("item") or item.count == len(self):
            return
        name = self.used["item"][0]
        for other in others:
            lacking = int(np.count_nonzero(self[other].filled & ~item.filled))
            if lacking > MOST_WITHOUT_ID * (item.count + lacking):
                raise UserError(
                    f"{lacking:,} of {len(self):,} rows have no {name!r}, but have {other!r}. Use "
                    f"{self.layout.column_option('item', other)}, or leave those rows out with "
                    f"{self.layout.column_option('item', name)}."
                )

    def _has_values(self, name: str) -> bool:
        texts = self.table.cells[name]
        if texts.null_count() == len(texts):
            return False
        return bool(Column.of(texts.head(100)).count or self[name].count)

    def _agree(self, names: list[str]) -> bool:
        """Whether no row has different values in them."""
        merged = reduce(Column.otherwise, (self[name] for name in names)).texts()
        return all((self[name].texts() == merged).all() for name in names)


def clean_ids(ids: Column, role: str) -> Column:
    values = ids.values
    too_long = values.str.len_chars() > MAX_ID_LENGTH
    ids.refuse(too_long, role, f"is over the limit of {MAX_ID_LENGTH} characters.")
    ids.refuse(values.str.contains("\0", literal=True), role, "holds a NUL character.")
    rounded = values.str.contains(r"^\d[.,]\d+E\+\d\d$")
    ids.refuse(rounded, role, "was rounded by a spreadsheet. Export the column as text.")
    return without_point(ids)


def without_point(ids: Column) -> Column:
    """A number column with blanks comes out of pandas as 17850.0, and nobody asks for that id."""
    if ids.values.str.contains(r"^-?\d+\.0$").all():
        return ids.map(lambda texts: texts.str.strip_suffix(".0"))
    return ids


def last_by_item(item: Column, column: Column) -> dict[str, str]:
    """Each item's value, from the last row that has one."""
    entries = np.flatnonzero(item.filled & column.filled)
    last = np.full(len(item.values), -1)
    last[item.codes[entries]] = entries
    ids = item.values.filter(pl.Series(last >= 0))
    return dict(zip(ids.to_list(), column.texts(last[last >= 0]).to_list(), strict=True))
