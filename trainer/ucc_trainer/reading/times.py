"""From epoch numbers and written dates to Unix seconds. A time with no zone is UTC."""

from collections.abc import Callable
from functools import partial

import polars as pl

from ucc_model.errors import UserError
from ucc_trainer.reading.cells import blanks_as_null, refuse_any

DATE_ORDERS = "dmy", "mdy", "ymd"
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
EXCEL_DAYS, EXCEL_EPOCH = (20_000, 80_000), 25_569

_YEAR = r"(?<y>\d{4}|\d\d)\b"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
_CLEAR_DATES = [
    r"^(?<y>\d{4})[-/.](?<m>\d\d?)[-/.](?<d>\d\d?)",
    r"^(?<y>\d{4})(?<m>\d\d)(?<d>\d\d)(?:$|[t ])",
    r"^(?<d>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?<m>[a-z]{3})[a-z]*[-/., ]*" + _YEAR,
    r"^(?<m>[a-z]{3})[a-z]*[-/. ]+(?<d>\d\d?)(?:st|nd|rd|th)?[-/., ]+" + _YEAR,
]
_UNCLEAR_DATE = r"^(?<a>\d\d?)(?<mark>[-/.])(?<b>\d\d?)[-/.]" + _YEAR
_FROM_CLOCK = r"[^0-9][0-9]{1,2}:[0-9]{2}.*"
_CLOCK = (
    r"(?<h>\d\d?):(?<min>\d\d)(?::(?<s>\d\d(?:\.\d+)?))?\s*(?<half>[ap])?\.?m?\.?"
    r"\s*(?:utc|gmt)?(?:(?<sign>[+-])(?<zh>\d\d):?(?<zm>\d\d)?)?"
)


def read_times(cells: pl.DataFrame, order: str | None) -> pl.Series:
    """The `time` column in seconds, 0 where it is blank."""
    if order not in (None, *DATE_ORDERS):
        raise UserError(f"--date-order must be one of {', '.join(DATE_ORDERS)}.")
    text = blanks_as_null(cells["time"])
    if text.null_count() == len(text):
        return pl.zeros(len(text), eager=True)
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if text.str.contains(r"^(19|20)\d\d[01]\d[0-3]\d(\d{6})?$").all():
        times = _written(text.str.replace(r"^(\d{8})(\d\d)(\d\d)(\d\d)$", "$1 $2:$3:$4"), order)
    elif numbers.filter(text.is_not_null()).is_between(*EXCEL_DAYS).all(ignore_nulls=False):
        times = (numbers - EXCEL_EPOCH) * 86_400
    else:
        # Milli-, micro- and nanoseconds: no time in seconds has twelve digits.
        thousands = ((numbers.clip(1).log10() - 8) // 3).clip(0)
        times = numbers / 1000**thousands
        if times.null_count() > text.null_count():
            times = times.fill_null(_written(text, order))
    times = times.fill_nan(None)
    advice = "is not a date that can be read. Write it as 2024-01-31, or use --time-column none."
    refuse_any(cells, times.is_null() & text.is_not_null(), "time", advice)
    return times.fill_null(0).clip(0)


def _written(text: pl.Series, order: str | None) -> pl.Series:
    """Moments are mostly distinct, and their dates and clocks are not, so those are read apart."""

    def each_distinct(part: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
        distinct = part.drop_nulls().unique(maintain_order=True)
        return part.replace_strict(distinct, read(distinct), default=None)

    dates = text.str.replace(_FROM_CLOCK, "")
    clocks = pl.select(pl.lit(text).str.strip_prefix(pl.lit(dates))).to_series()
    return each_distinct(dates, partial(_midnights, order=order)) + each_distinct(clocks, _clocks)


def _midnights(text: pl.Series, order: str | None) -> pl.Series:
    text = text.str.replace(_WEEKDAY, "")
    forms = [text.str.extract_groups(pattern).struct.unnest() for pattern in _CLEAR_DATES]
    forms.append(_in_order(text, order))
    parts = pl.select(pl.coalesce([form[name] for form in forms]).alias(name) for name in "ymd")
    year = _number("y")
    month = pl.col("m").replace(MONTHS, [str(number) for number in range(1, 13)])
    century = pl.when(year > 99).then(0).when(year > 69).then(1900).otherwise(2000)
    date = pl.format("{}-{}-{}", (year + century).cast(pl.Int32), month, "d")
    return parts.select(date.str.to_date("%Y-%m-%d", strict=False).dt.epoch("s")).to_series()


def _clocks(text: pl.Series) -> pl.Series:
    """Seconds after midnight in UTC, 0 where there is no clock."""
    hour, half = _number("h"), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = hour * 60 + _number("min") - sign * (_number("zh") * 60 + _number("zm"))
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    return parts.select(minutes * 60 + _number("s")).to_series()


def _number(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64).fill_null(0)


def _in_order(text: pl.Series, order: str | None) -> pl.DataFrame:
    """Year, month and day of dates like 01/02/2024, whose order the whole column must tell."""
    parts = text.str.extract_groups(_UNCLEAR_DATE).struct.unnest()
    first, second = parts["a"].cast(pl.Int32), parts["b"].cast(pl.Int32)
    if order is None:
        short_dashed = (parts["mark"] == "-").any() and (parts["y"].str.len_chars() == 2).all()
        fits = {
            "dmy": (second <= 12).all(),
            "mdy": (first <= 12).all()
            and not (parts["mark"] == ".").any()
            and (first != second).any(),
            "ymd": short_dashed and (second <= 12).all(),
        }
        fitting = [name for name, fit in fits.items() if fit]
        if len(fitting) != 1:
            example = text.filter(first != second).first() or text.filter(first >= 0).first()
            raise UserError(
                f"The order of day and month in dates such as {example!r} is "
                f"{'ambiguous' if fitting else 'not the same throughout'}. "
                f"Name it with --date-order {' or '.join(fitting or DATE_ORDERS)}."
            )
        order = fitting[0]
    return pl.DataFrame(dict(zip(order, (parts["a"], parts["b"], parts["y"]), strict=True)))
