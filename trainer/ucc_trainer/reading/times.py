"""From epoch numbers and written dates to Unix seconds. A time with no zone is UTC."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from ucc_model.arrays import Floats, Mask
from ucc_model.errors import UserError
from ucc_trainer.reading.cells import Column, as_numbers, blanks_as_null
from ucc_trainer.reading.columns import Columns
from ucc_trainer.reading.layout import sql_name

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
    r"^\D*(?<h>\d\d?):(?<min>[0-5]\d)(?::(?<s>(?:[0-5]\d|60)(?:[.,]\d+)?))?\s*"
    r"(?:(?<half>[ap])\.?\s?m\b\.?)?\s*(?<zone>[a-z]+)?\s*"
    r"(?:(?<sign>[+-])(?<zh>[01]?\d):?(?<zm>[0-5]\d)?)?\s*(?:[a-z]{3,4}|\(.*\)|\[.*\])?$"
)
# Hours east of UTC. CST and IST are absent, as each stands for three zones.
ZONES = {
    **dict.fromkeys(["z", "utc", "gmt", "wet"], 0),
    **{"bst": 1, "west": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2, "eet": 2, "eest": 3},
    **{"sast": 2, "msk": 3, "sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "nzst": 12, "nzdt": 13},
    **{"awst": 8, "acst": 9.5, "acdt": 10.5, "aest": 10, "aedt": 11, "brt": -3, "hst": -10},
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"akst": -9, "akdt": -8},
}
_ISO_FORMS = [
    f"%Y-%m-%d{between}%H:%M:%S{fraction}{zone}"
    for fraction in ("", "%.f")
    for between in " T"
    for zone in ("", "Z", " UTC", "%:z", " %z")
]
_ZONED = r"(?i)^\d{10}(\d{3})*(\.\d+)?$|:\d\d.*(z|[a-z]{3}|[+-]\d\d?(:?\d\d)?)$"
LATEST = 253_402_300_799  # the end of the year 9999


def read_times(columns: Columns, needed: Mask, order: Column, date_order: str | None) -> Floats:
    """Each row's Unix seconds, or else its order's, or else 0. Only `needed` rows are checked."""
    if date_order not in (None, *DATE_ORDERS):
        raise UserError(f"--date-order must be one of {', '.join(DATE_ORDERS)}.")
    ranks = columns.ranks("time")
    if not ranks:
        return np.zeros(len(columns))
    names = columns.settle("time", ranks[0])
    if len(names) == 1 and (times := _regular(columns.table.cells[names[0]])) is not None:
        columns.used["time"] = names
        return times
    column = _with_clocks(columns, columns.use("time", names), ranks[1:])
    column = column.filled_within(order).blanked(~needed)
    column = column.map(lambda texts: texts.set(~column.in_use(), None))
    text = blanks_as_null(column.values)
    text = text.set(text.str.starts_with("0000-00-00"), None)
    seconds = _any_form(text, date_order)
    unread = seconds.is_null() & text.is_not_null()
    if unclear := text.filter(unread).str.extract(r"\b([ci]st)$").drop_nulls().first():
        zone, name = str(unclear).upper(), sql_name(names[0])
        offset = {"CST": "-06:00", "IST": "+05:30"}[zone]
        fix = f"SELECT * REPLACE (replace({name}, '{zone}', '{offset}') AS {name}) FROM file"
        problem = f'has a zone that several places use. If {zone} is {offset}, use --query "{fix}"'
    else:
        problem = (
            "is not a date that can be read. Write it as 2024-01-31, or use --time-column none."
        )
    column.refuse(unread, "time", problem)
    return column.spread(seconds.fill_null(0).clip(0).cast(pl.Float64), 0)


def has_zones(columns: Columns) -> bool:
    """Whether the times that were read are epoch numbers or name a zone, by their first rows."""
    names = columns.used.get("time", [])
    texts = [
        columns.table.cells[name].head(1000).cast(pl.String).str.strip_chars() for name in names
    ]
    return any(blanks_as_null(each).str.contains(_ZONED).all() for each in texts)


def _with_clocks(columns: Columns, dates: Column, later_ranks: list[list[str]]) -> Column:
    """The time of day may have a column of its own."""
    if not dates.values.str.contains(":").any():
        for name in (name for rank in later_ranks for name in rank):
            if columns[name].values.str.contains(r"^\d\d?:\d\d").all():
                return Column.of(
                    dates.texts() + " " + columns.use("time", [name]).texts().fill_null("")
                )
    return dates


def _regular(texts: pl.Series) -> Floats | None:
    """The quick way, for a full column of epoch integers or of one ISO form. Otherwise None."""
    if texts.has_nulls() or texts.is_empty():
        return None
    text, rows = pl.col("text"), texts.to_frame("text")
    units = {10: 1, 13: 10**3, 16: 10**6}
    if texts[0].isdigit() and len(texts[0]) in units:
        ways = [text.cast(pl.Int64, strict=False) / units[len(texts[0])]]
    else:
        moments = (text.str.to_datetime(form, strict=False, cache=False) for form in _ISO_FORMS)
        ways = [moment.dt.epoch("us") / 10**6 for moment in moments]
    for way in ways:
        if rows.head(1).select(way).item() is not None:
            seconds: Floats = rows.lazy().select(way).collect().to_series().to_numpy()
            # From 1973 to 2286, where no unit can be taken for another. A null fails this too.
            if seconds.min() >= 1e8 and seconds.max() < 1e10:
                return seconds
    return None


def _any_form(text: pl.Series, order: str | None) -> pl.Series:
    """Seconds, and null for what cannot be read."""
    if text.null_count() == len(text):
        return text.cast(pl.Float64)
    numbers = as_numbers(text)
    if text.str.contains(r"^(19|20)\d\d[01]\d[0-3]\d(t?\d{6}z?)?$").all():
        return _written(text.str.replace(r"^(\d{8})t?(\d\d)(\d\d)(\d\d)", "$1 $2:$3:$4"), order)
    if numbers.filter(text.is_not_null()).is_between(*EXCEL_DAYS).all(ignore_nulls=False):
        return (numbers - EXCEL_EPOCH) * 86_400
    # Milli-, micro- and nanoseconds: no time in seconds has twelve digits.
    thousands = ((numbers.clip(1).log10() - 8) // 3).clip(0)
    times = numbers / 1000**thousands
    if times.null_count() > text.null_count():
        times = times.fill_null(_written(text, order))
    return times.set((times > LATEST).fill_null(False), None)


def _written(text: pl.Series, order: str | None) -> pl.Series:
    """Moments are mostly distinct, and their dates and clocks are not, so those are read apart."""

    def each_distinct(part: pl.Series, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
        distinct = part.drop_nulls().unique(maintain_order=True)
        return part.replace_strict(distinct, read(distinct), default=None)

    text = text.str.replace(r" (\d\d?) ?([ap]m)\b", " $1:00 $2")
    text = text.str.replace(r"(\d) (\d\d?)[.h](\d\d)$", "$1 $2:$3")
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
    """Seconds after midnight in UTC: 0 where there is no clock, and null where it is wrong."""
    parts = text.str.extract_groups(_CLOCK).struct.unnest().with_columns(text=text)
    parts = parts.with_columns(pl.col("s").str.replace(",", "."))
    hour, half, zone = pl.col("h").cast(pl.Float64), pl.col("half"), pl.col("zone")
    is_valid = (hour < 24) | ((hour == 24) & (_number("min") == 0))
    is_valid &= (hour <= 12) | (half != "a").fill_null(True)
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    # Beside Chicago's summer time, CST is Chicago's too.
    chicago = {"cst": -6} if (parts["zone"] == "cdt").any() else {}
    zones = {name: float(hours) for name, hours in (ZONES | chicago).items()}
    named = zone.fill_null("utc").replace_strict(zones, default=None, return_dtype=pl.Float64)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    written = sign * (_number("zh") + _number("zm") / 60)
    east = pl.when(pl.col("sign").is_null()).then(named).otherwise(written)
    seconds = ((hour - east) * 60 + _number("min")).round() * 60 + _number("s")
    return parts.select(
        pl.when(pl.col("text") == "").then(0).when(is_valid).then(seconds)
    ).to_series()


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
