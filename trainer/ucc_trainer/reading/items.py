"""From a table of items to a catalogue. A variant takes what it lacks from its product."""

import time
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from ucc_model.arrays import Mask
from ucc_model.data.attribute_values import CATEGORIES, GROUP
from ucc_model.data.catalogue import Catalogue
from ucc_model.errors import UserError
from ucc_trainer.reading import names
from ucc_trainer.reading.attributes import read_attributes, read_vectors
from ucc_trainer.reading.categories import read_categories
from ucc_trainer.reading.cells import BLANK, NEGATIVE, NO, YES, Column, as_numbers
from ucc_trainer.reading.columns import Columns, clean_ids, last_by_item
from ucc_trainer.reading.names import is_named, plain

_YES = f"^({'|'.join(YES)}|1[.,]0+(e.*)?)$"
_NO = f"^({'|'.join(NO)}|0[.,]0+(e.*)?)$|{NEGATIVE}"  # a draft may be published -1
_WITHDRAWN = (
    "archiv|draft|hidden|private|pending|trash|delet|disabled|inactive|unpublished|unlisted"
    "|discontinued|not.?visible|out.?of.?stock|sold.?out|unavailable|not.?available"
)


@dataclass(frozen=True)
class ItemRows:
    """An items file's rows, with all that is needed to read a further column by item."""

    columns: Columns
    item: Column
    group: Column
    """Equal for the variants of one product, whose first row speaks for all."""
    parent: Column
    """The row that each row names as its parent, as a code."""

    def inherited(self, column: Column) -> Column:
        """With a variant's blank cells taken from its product."""
        return column.filled_within(self.group).otherwise(self.of_parent(column))

    def of_parent(self, column: Column) -> Column:
        return column.take(self.parent.codes).blanked(~self.parent.filled)

    def by_item(self, column: Column) -> dict[str, str]:
        return last_by_item(self.item, self.inherited(column))


def read_item_rows(columns: Columns, known_ids: Collection[str]) -> ItemRows:
    """`known_ids` are the interactions' items. The column that has most of them is the id."""
    ranks = columns.ranks("item")
    candidates = [name for rank in ranks for name in rank]
    if not any(columns[name].count for name in candidates):
        raise UserError("It lists no items.")
    known = pl.Series(list(known_ids), dtype=pl.String).implode()
    shared = {name: columns[name].values.is_in(known).sum() for name in candidates}
    if any(shared.values()):
        item = columns.use("item", [max(shared, key=shared.__getitem__)])
    else:
        item = columns.use("item", columns.item_names(ranks))
        # A row for a further image has the product's handle, and is no item.
        others = [name for name in candidates if not is_named(name, ".*handle")]
        titles = next(iter(columns.ranks("title")), [])
        columns.require_item_ids(item, [*others, *(name for name in titles if "." not in name)])
    group = columns.use("group", next(iter(columns.ranks("group")), [])[:1])
    return ItemRows(columns, clean_ids(item, "item"), group, _parents(columns, candidates))


def read_catalogue(rows: ItemRows) -> Catalogue:
    columns, item = rows.columns, rows.item

    title_names = next(iter(columns.ranks("title")), [])
    outermost = sorted(title_names, key=lambda name: name.count("."))
    titles = rows.by_item(columns.use("title", outermost))
    ranks = columns.ranks("categories")
    by_rank = ({name: rows.inherited(columns[name]) for name in rank} for rank in ranks)
    categories = read_categories(columns, item, by_rank)
    on_sale = item.filled & ~_is_withdrawn(rows) & _is_in_stock(rows)
    if not on_sale.any():
        raise UserError(
            "Every item in it is withdrawn or out of stock, by the columns "
            f"{columns.used.get('status', []) + columns.used.get('stock', [])}. To ignore them, "
            "use --items-column status=none and --items-column stock=none."
        )
    listed = item.texts().filter(on_sale).unique(maintain_order=True).to_list()
    descriptions = rows.by_item(_first_unused(columns, "description"))
    vectors = read_vectors(item.texts().to_list(), rows.inherited(_first_unused(columns, "vector")))
    attributes = read_attributes(item, _further_columns(rows))
    return Catalogue(titles, categories, listed, time.time(), attributes, descriptions, vectors)


def _first_unused(columns: Columns, role: str) -> Column:
    ranks = columns.ranks(role, lambda name: not columns.is_used(name))
    return columns.use(role, next(iter(ranks), [])[:1])


def _further_columns(rows: ItemRows) -> dict[str, Column]:
    """All that no field of an item holds as it is, and which items are variants of one product."""
    columns, roles = rows.columns, ("item", "title", "description", "vector")
    taken = {name for role in roles for name in columns.used.get(role, [])}
    taken |= {name for name in columns.used.get("categories", []) if plain(name) in CATEGORIES}
    further = {
        name: rows.inherited(columns[name])
        for name in columns.table.names
        if name not in taken and "(no name)" not in name
    }
    products = _products(rows)
    has_variants = rows.item.varies_within(products).any()
    return further | ({GROUP: products} if has_variants and GROUP not in further else {})


def _products(rows: ItemRows) -> Column:
    """Each row's group, or else the parent that it names, whether or not that has a row."""
    parents = rows.columns.use("parent", rows.columns.used.get("parent", []))
    parents = parents.blanked(parents.matches("^0$"))
    is_parent = np.isin(np.arange(len(rows.item)), rows.parent.codes)
    own = rows.item.blanked(~is_parent)
    return rows.group.otherwise(rows.of_parent(own)).otherwise(parents).otherwise(own)


def _parents(columns: Columns, id_names: list[str]) -> Column:
    """A parent is named by any of its ids, perhaps after `id:`."""
    named = columns.use("parent", next(iter(columns.ranks("parent")), [])[:1])
    row_of: dict[str, int] = {}
    for name in reversed(id_names if named.count else []):
        row_of |= {
            id_: row for row, id_ in enumerate(columns[name].texts()) if id_ not in (None, "0")
        }
    rows = [row_of.get(id_.removeprefix("id:"), BLANK) for id_ in named.values]
    return Column(named.values, named.spread(np.array(rows, np.int32), BLANK))


def _says_no(name: str, column: Column) -> Mask:
    flag = _YES if is_named(name, names.NEGATIVE_FLAG) else _NO
    if is_named(name, "productonline"):
        flag += "|^2$"
    return column.matches(f"{_WITHDRAWN}|{flag}")


def _is_withdrawn(rows: ItemRows) -> Mask:
    withdrawn = np.zeros(len(rows.item), bool)
    for name, column in rows.columns.every("status").items():
        own = rows.inherited(column).filled_within(rows.item)
        withdrawn |= _says_no(name, own) | _says_no(name, rows.of_parent(column))
    return withdrawn


def _is_in_stock(rows: ItemRows) -> Mask:
    """By the first column that speaks of the row. One that says so outranks one that counts."""
    columns = rows.columns
    in_stock, settled = np.ones(len(columns), bool), np.zeros(len(columns), bool)
    for name, column in columns.every("stock").items():
        column = column.filled_within(rows.item)
        counts = column.spread(as_numbers(column.values), np.nan)
        is_count = is_named(name, names.STOCK_COUNT) and not np.isnan(counts).all()
        sold_out = _counts_none(rows, counts) if is_count else _says_no(name, column)
        in_stock &= settled | ~sold_out
        settled |= column.filled
    return in_stock


def _counts_none(rows: ItemRows, counts: np.typing.NDArray[np.float64]) -> Mask:
    """A count of nought means nothing where stock is not tracked, or may be ordered anyway."""
    sold_out: Mask = (counts <= 0) & (counts > 0).any()
    for column in rows.columns.every("backorders").values():
        sold_out &= ~column.matches(f"continue|notify|{_YES}")
    for column in rows.columns.every("tracked").values():
        sold_out &= column.filled & ~column.matches(_NO)
    return sold_out
