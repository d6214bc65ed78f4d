"""Which rows are rated below the middle of their scale."""

import re

import numpy as np
import polars as pl

from ucc_model.arrays import Floats, Mask
from ucc_model.errors import UserError
from ucc_trainer.reading.cells import NO, YES, Column, as_numbers, blanks_as_null
from ucc_trainer.reading.columns import Columns
from ucc_trainer.reading.names import MAYBE_RATING, is_named

SCALES = [(0, 1), (1, 3), (1, 5), (1, 10), (0, 100)]
_WORDS = dict.fromkeys([*YES, "up", "positive"], "1") | dict.fromkeys(
    [*NO, "down", "negative"], "0"
)


def read_ratings(columns: Columns, scale: str | None) -> tuple[Mask, float | None]:
    """The rows that are rated low, and the lowest rating that is a like."""

    def suits(name: str) -> bool:
        if columns.is_used(name):
            return False
        return not is_named(name, MAYBE_RATING) or not _numbers(columns[name])[1].any()

    column = columns.best("rating", suits)
    numbers, unreadable = _numbers(column)
    column.refuse(unreadable, "rating", "is not a number. To ignore ratings: --rating-column none.")
    if numbers.null_count() == len(numbers):
        return np.zeros(len(column), bool), None
    ratings = column.spread(numbers, np.nan)
    if scale:
        lowest, highest = _parse_scale(scale)
        middle = (lowest + highest) / 2
        return (lowest <= ratings) & (ratings < middle), middle
    middle = _middle(ratings[~np.isnan(ratings)], columns.used["rating"][0])
    return ratings < middle, middle


def _numbers(column: Column) -> tuple[pl.Series, pl.Series]:
    """For each value: its number, and whether it cannot be read as one."""
    texts = blanks_as_null(column.values).replace(_WORDS)
    numbers = as_numbers(texts)
    return numbers, numbers.is_null() & texts.is_not_null()


def _parse_scale(scale: str) -> tuple[float, float]:
    ends = re.fullmatch(r"(-?\d+(?:\.\d+)?)-(\d+(?:\.\d+)?)", scale)
    if not ends or float(ends[1]) >= float(ends[2]):
        raise UserError("--rating-scale takes the lowest and the highest rating, such as 1-5.")
    return float(ends[1]), float(ends[2])


def _middle(ratings: Floats, name: str) -> float:
    # Not the extremes, because one stray 99 must not turn five stars into a dislike.
    lowest, highest = map(float, np.quantile(ratings, [0.001, 0.999], method="nearest"))
    if lowest == highest:
        return lowest
    if lowest < 0 and highest <= -2 * lowest:
        return 0.0
    bottom, top = next((each for each in SCALES if highest <= each[1]), (0, highest))
    middle = (bottom + top) / 2
    if lowest <= 0 and bottom == 1:
        raise UserError(
            f"{name!r} runs from {lowest:g} to {highest:g}. If {lowest:g} means not rated, use "
            f"--rating-scale 1-{top}, and if it is the worst rating, "
            f"--rating-scale={lowest:g}-{top}. If these are counts, use --rating-column none."
        )
    # People mostly rate what they like, and counts are mostly small.
    mostly_low = top > 1 and np.mean(ratings < middle) > 0.5 and (top > 5 or len(ratings) >= 10)
    is_measure = is_named(name, MAYBE_RATING) and len(np.unique(ratings)) > 11
    if top > 100 or mostly_low or is_measure:
        raise UserError(
            f"{name!r} runs from {lowest:g} to {highest:g}, and looks more like a count or a "
            "measure than a rating. To take every row as a like, use --rating-column none. If "
            f"below {middle:g} is a dislike, use --rating-scale {bottom}-{top:g}."
        )
    return middle
