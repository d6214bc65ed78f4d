"""From a table of interactions to events: one for each row that has an item."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ucc_model.arrays import Floats, Mask
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.effects import UNTYPED, VOID, Effect, Effects, type_name
from ucc_model.data.events import GUEST, NO_ORDER, Events
from ucc_model.errors import UserError
from ucc_trainer.reading import names
from ucc_trainer.reading.categories import read_categories
from ucc_trainer.reading.cells import Column
from ucc_trainer.reading.columns import Columns, clean_ids, last_by_item
from ucc_trainer.reading.layout import SAMPLE_ROWS, holds_types
from ucc_trainer.reading.names import is_named
from ucc_trainer.reading.options import ReadOptions
from ucc_trainer.reading.orders import read_orders, read_quantities, read_stopped, read_undone_units
from ucc_trainer.reading.ratings import read_ratings
from ucc_trainer.reading.times import read_times
from ucc_trainer.reading.users import read_users, require_users

RETURN_TYPES = "^(return|refund)(ed)?$"


@dataclass(frozen=True)
class Interactions:
    events: Events
    catalogue: Catalogue
    is_return: Mask
    """For each event: whether its row has a return's type, or a quantity of nought or less."""
    left_out: dict[str, int]
    """How many rows the counts of users and items leave out, by their first reason."""
    liked_from_rating: float | None


def read_rows(columns: Columns, options: ReadOptions) -> Interactions:
    columns.load("user", "item", "order", "type", "quantity", "rating")
    order = read_orders(columns)
    user = read_users(columns, order, options.guest_id)
    type_ = _read_types(columns)
    item = _read_items(columns, order, type_)
    if not options.guest_id:
        require_users(columns, user, item)
    time = read_times(columns, item.filled, order, options.date_order)
    low, liked_from_rating = read_ratings(columns, options.rating_scale)
    quantity, negative, nought = read_quantities(columns.best("quantity"))
    # A view or a click with a quantity of nought is still a view or a click.
    nought &= ~type_.matches("view|click|like|wish|rat(e|ing)")
    is_return = negative | nought | type_.matches(RETURN_TYPES)
    stopped = read_stopped(columns, order) | nought
    if (undone := read_undone_units(columns)) is not None:
        stopped |= (undone > 0) & (undone >= quantity)
        quantity = np.where(stopped, quantity, quantity - undone)
    type_ = _final_types(columns, type_, order, item, low, negative, stopped)

    left_out = {
        "no user": len(user) - user.count,
        "no item": int(np.count_nonzero(user.filled & ~item.filled)),
        "returns": int(np.count_nonzero(user.filled & item.filled & is_return)),
    }
    left_out = {reason: count for reason, count in left_out.items() if count}
    if sum(left_out.values()) == len(columns):
        raise UserError(f"It has no usable rows. Skipped: {left_out or 'none'}.")
    kept = item.filled if item.count < len(item) else slice(None)
    who_and_what = user.take(kept), item.take(kept), type_.take(kept), order.take(kept)
    events = _events(*who_and_what, time[kept], quantity[kept])
    catalogue = _read_texts(columns, item, order)
    return Interactions(events, catalogue, is_return[kept], left_out, liked_from_rating)


def _events(
    user: Column, item: Column, type_: Column, order: Column, time: Floats, quantity: Floats
) -> Events:
    (user_ids, users), (item_ids, items) = user.as_ids(GUEST), item.as_ids("")
    (names, types), (order_ids, orders) = type_.as_ids(UNTYPED), order.as_ids(NO_ORDER)
    return Events(user_ids, item_ids, names, order_ids, users, items, types, orders, time, quantity)


def _read_items(columns: Columns, order: Column, type_: Column) -> Column:
    ranks = columns.ranks("item") or columns.layout.ranks("item", columns.table.names)
    titles = [name for rank in columns.ranks("title") for name in rank]
    others = [name for rank in ranks for name in rank]
    others += [name for name in titles if is_named(name, names.ITEM_TITLE)]
    if len(others) > 1 and not columns.is_given("item"):
        of_lines = [name for name in others if _numbers_lines(columns, name, others, order)]
        kept = [[name for name in rank if name not in of_lines] for rank in ranks]
        others = [name for name in others if name not in of_lines]
        if not any(kept):
            raise columns.ambiguous("item", [*others[:1], ranks[0][0]])
        ranks = [rank for rank in kept if rank]
    item = clean_ids(columns.use("item", columns.item_names(ranks)), "item")
    columns.require_item_ids(item, others)
    if 0 < 2 * item.count < len(item) and not columns.is_given("item"):
        # Types that never have an item, such as page views, do not count.
        expected = np.count_nonzero(np.isin(type_.codes, type_.codes[item.filled]))
        if 2 * item.count < expected:
            name = columns.used["item"][0]
            raise UserError(
                f"Only {item.count:,} of {expected:,} rows have {name!r}. Name a fuller column "
                "with --item-column, or leave the other rows out with "
                f"{columns.layout.column_option('item', name)}."
            )
    return item


def _numbers_lines(columns: Columns, name: str, rivals: list[str], order: Column) -> bool:
    """Whether a column tells an order's lines apart, and not the products."""
    column = columns[name]
    if is_named(name, f"{names.SKU}|{names.ITEM_TITLE}|product.*|asin|isbn"):
        return False
    if len(column.values) == column.count:
        if order.count and any(is_named(rival, f"{names.SKU}|productid") for rival in rivals):
            return True
        # Variants share a name, so a name must repeat far more than a rival id need.
        return any(
            len(columns[rival].values) * (2 if is_named(rival, names.ITEM_TITLE) else 1)
            < columns[rival].count
            for rival in rivals
        )
    first = slice(SAMPLE_ROWS)
    lines = pl.DataFrame({"order": order.codes[first], "line": column.texts(first)})
    place = pl.int_range(1, pl.len() + 1).over("order").cast(pl.String)
    return order.count > 0 and bool(lines.select((pl.col("line") == place).all()).item())


def _read_types(columns: Columns) -> Column:
    """By its name, or else the one column of words such as `view` and `dislike`."""
    ranks, cells = columns.ranks("type"), columns.table.cells
    found = ranks[0] if ranks else []
    is_sure = bool(found) and not is_named(found[0], "type")
    if not columns.is_given("type") and (len(found) > 1 or not is_sure):
        roles = "user", "item", "status", "title", "categories"
        taken = {name for role in roles for rank in columns.ranks(role) for name in rank}
        free = found if is_sure else [name for name in columns.table.names if name not in taken]
        found = [name for name in free if holds_types(cells[name])] or found
    written = columns.use("type", columns.settle("type", found))
    return written.map(lambda texts: pl.Series(list(map(type_name, texts)), dtype=pl.String))


def _final_types(
    columns: Columns,
    written: Column,
    order: Column,
    item: Column,
    low: Mask,
    negative: Mask,
    stopped: Mask,
) -> Column:
    """The written types, overruled by a low rating, a negative quantity and an order's status."""
    if not (low.any() or negative.any() or stopped.any()):
        return written
    effects = Effects()
    undoes = np.array([effects.of(name) == Effect.UNDO for name in written.values], bool)
    is_undo = written.spread(undoes, False)
    # A refund's own row stays a return, unless the line that it refunds is void already.
    void = stopped & ~negative & ~is_undo
    if void.any():
        line = order.codes.astype(np.int64) * len(item.values) + item.codes
        void |= (negative | is_undo) & order.filled & np.isin(line, line[void])
    # What was shown and not clicked was not disliked.
    not_clicked = low.any() and is_named(columns.used["rating"][0], names.CLICKED)
    overruling = pl.Series([VOID, "return", "impression" if not_clicked else "dislike"])
    codes = np.select([void, negative & ~is_undo, low & ~is_undo], [0, 1, 2], -1)
    return Column(overruling, codes.astype(np.int32)).otherwise(written)


def _read_texts(columns: Columns, item: Column, order: Column) -> Catalogue:
    """Titles and categories, from columns that describe the item and not the review or order."""
    has_reviews = any(is_named(name, names.REVIEW_TEXT) for name in columns.table.header)

    def follows_item(name: str) -> bool:
        # Items that come only once prove nothing, and a renamed one is no reason to refuse.
        column = columns[name]
        repeats = int(np.count_nonzero(column.filled & item.filled)) - len(item.values)
        return 2 * int(np.count_nonzero(column.varies_within(item))) <= max(repeats, 2)

    def is_title(name: str) -> bool:
        if is_named(name, names.ITEM_TITLE) or not is_named(name, names.MAYBE_TITLE):
            return True
        is_headline = has_reviews and "rating" in columns.used and is_named(name, "title|name")
        return not columns.is_used(name) and not is_headline and follows_item(name)

    def is_category(name: str) -> bool:
        return not is_named(name, "tags") or (not order.count and follows_item(name))

    ranks = columns.ranks("title", is_title)
    titles = last_by_item(item, columns.use("title", ranks[0] if ranks else []))
    ranks = columns.ranks("categories", is_category)
    by_rank = ({name: columns[name] for name in rank} for rank in ranks)
    return Catalogue(titles, read_categories(columns, item, by_rank))
