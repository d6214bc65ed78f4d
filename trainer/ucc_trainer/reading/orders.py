"""Orders: which rows belong together, how many units each has, and which came to nothing."""

import numpy as np
import polars as pl

from ucc_model.arrays import Floats, Mask
from ucc_trainer.reading.cells import NEGATIVE, YES, Column
from ucc_trainer.reading.columns import Columns, without_point
from ucc_trainer.reading.names import MAYBE_ORDER, is_named

_STOPPED = (
    "cancel|refunded|^refund$|fail|void|declin|reject|denied|expired|revers|charge.?back|returned"
    "|trash|abandon|storn|erstattet|annul|rembours|reembols"
)
_NOT_WHOLLY = r"part|teil|parcial|request|\b(not|no|non)([^a-z]|$)"


def read_orders(columns: Columns) -> Column:
    users = [columns[rank[0]] for rank in columns.ranks("user")[:1]]

    def suits(name: str) -> bool:
        if not is_named(name, MAYBE_ORDER):
            return True
        # Such a column is the order if it is a number that repeats, and only for one user.
        order = columns[name]
        return (
            len(order.values) < order.count
            and order.values.str.contains(r"^\S*\d\S*$").all()
            and not any(user.varies_within(order).any() for user in users)
        )

    # An order's id and its number group the rows alike, so nothing hangs on the choice.
    names = next(iter(columns.ranks("order", suits)), [])
    order = columns.use("order", sorted(names, key=lambda name: -columns[name].count)[:1])
    order = without_point(order).map(lambda ids: ids.replace("0", None))
    return _continued(order, columns) if 0 < order.count < len(order) else order


def _continued(order: Column, columns: Columns) -> Column:
    """A row with no order, user, time or type is a further line of the order above it."""
    names = [
        name for role in ("user", "time", "type") for rank in columns.ranks(role) for name in rank
    ]
    begins = np.logical_or.reduce([order.filled, *(columns[name].filled for name in names)])
    return order.take(np.maximum.accumulate(np.arange(len(order)) * begins))


def read_quantities(column: Column) -> tuple[Floats, Mask, Mask]:
    """Each row's units (0 if unknown), whether they are negative, and whether they are nought."""
    grouped = r"^\D*[1-9]\d{0,2}(,\d{3})+(\.\d+)?\D*$"
    text = pl.col("text").str.replace_all("[ '\u00a0\u202f]", "")
    text = pl.when(text.str.contains(grouped)).then(text.str.replace_all(",", "")).otherwise(text)
    number = text.str.extract(r"([0-9]*[.,]?[0-9]+)").str.replace(",", ".").cast(pl.Float32)
    units = column.values.to_frame("text").select(number.clip(0, 1e9)).to_series()
    nought = column.spread((units == 0).fill_null(False), False)
    return column.spread(units.fill_null(0), 0), column.matches(NEGATIVE) & ~nought, nought


def read_stopped(columns: Columns, order: Column) -> Mask:
    """The rows of cancelled, refunded and failed orders. A status may be on the first row only."""
    stopped = np.zeros(len(columns), bool)
    for name, column in columns.every("status").items():
        status = column.filled_within(order)
        stopped |= status.matches(_STOPPED) & ~status.matches(_NOT_WHOLLY)
        if is_named(name, "(is)?(cancel|refunded|returned|voided).*"):
            is_date = status.matches(r"\d[-/. ]\w+[-/., ]+\d|^\d{9}") & ~status.matches("^000")
            stopped |= is_date | status.matches(f"^({'|'.join(YES)})$")
        elif status.matches("^complete$").any():
            stopped |= status.matches("^closed$")  # beside `complete`, it means paid back
    return stopped


def read_undone_units(columns: Columns) -> Floats | None:
    """Each row's units that other columns say were cancelled or refunded."""
    found = [read_quantities(column)[0] for column in columns.every("undone").values()]
    return np.sum(found, axis=0) if found else None
