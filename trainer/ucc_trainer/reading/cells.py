"""What single columns of text mean: ids, categories, quantities and ratings."""

import numpy as np
import polars as pl

from ucc_model.data.ids import MAX_ID_LENGTH
from ucc_model.errors import UserError

BLANKS = ["na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n"]
RATING_SCALES = [(0, 1), (1, 3), (1, 5), (1, 10), (0, 100)]


def refuse_any(cells: pl.DataFrame, bad: pl.Expr | pl.Series, role: str, problem: str) -> None:
    """Stop at the first row where `bad` holds, and name it."""
    found = cells.filter(bad)
    if found.height:
        raise UserError(f"Row {found['row'][0]}: the {role} {found[role][0][:60]!r} {problem}")


def blanks_as_null(column: pl.Series) -> pl.Series:
    """In lower case. For numbers and times only: NA is a fine id."""
    return column.str.to_lowercase().replace(BLANKS, None)


def clean_ids(cells: pl.DataFrame, role: str) -> pl.DataFrame:
    ids = pl.col(role)
    too_long = ids.str.len_chars() > MAX_ID_LENGTH
    refuse_any(cells, too_long, role, f"is over the limit of {MAX_ID_LENGTH} characters.")
    refuse_any(cells, ids.str.contains("\0", literal=True), role, "holds a NUL character.")
    rounded = ids.str.contains(r"^\d\.\d+E\+\d\d$")
    refuse_any(cells, rounded, role, "was rounded by a spreadsheet. Export the column as text.")
    # A number column with blanks comes out of pandas as 17850.0, and nobody asks for that id.
    if cells[role].str.contains(r"^\d+\.0$").all():
        return cells.with_columns(ids.str.strip_suffix(".0"))
    return cells


def last_texts(cells: pl.DataFrame) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Titles and categories by item, from the last row that has them."""

    def by_item(role: str) -> dict[str, str]:
        if role not in cells:
            return {}
        latest = (
            cells.select("item", role).drop_nulls().unique("item", keep="last", maintain_order=True)
        )
        return dict(zip(latest["item"], latest[role], strict=True))

    categories = {
        item: list(dict.fromkeys(filter(None, map(str.strip, joined.split("|")))))
        for item, joined in by_item("categories").items()
    }
    return by_item("title"), categories


def is_return() -> pl.Expr:
    """A quantity of nought or less, as accountants write it too: -3, (3), 3-."""
    return pl.col("quantity").str.contains("^[-\u2212(].*\\d|\\d-$|^0+([.,]0*)?$").fill_null(False)


def quantities() -> pl.Expr:
    """Without their sign, and 0 where there is no number."""
    digits = pl.col("quantity").str.extract(r"(\d*[.,]?\d+)").str.replace(",", ".", literal=True)
    return digits.cast(pl.Float32).fill_null(0)


def is_void() -> pl.Expr:
    """Whether the status says that the whole order came to nothing."""
    status = pl.col("status").str.to_lowercase()
    stopped = status.str.contains("cancel|refund|fail|void") & ~status.str.contains("part")
    return stopped.fill_null(False)


def low_ratings(cells: pl.DataFrame) -> tuple[pl.Series, float]:
    """Which rows are rated below the middle of their scale, and that middle."""
    number = blanks_as_null(cells["rating"]).str.replace_many([",", "\u2212"], [".", "-"])
    ratings = number.cast(pl.Float64, strict=False)
    unreadable = ~ratings.is_finite().fill_null(False) & number.is_not_null()
    refuse_any(
        cells, unreadable, "rating", "is not a number. To ignore ratings: --rating-column none."
    )
    given = ratings.drop_nulls().to_numpy()
    # Not the extremes, because one stray 99 must not turn five stars into a dislike.
    lowest, highest = np.quantile(given, [0.001, 0.999], method="nearest") if len(given) else (0, 0)
    if lowest == highest:
        middle = float(lowest)
    elif lowest < 0:
        middle = 0.0
    else:
        middle = sum(next((s for s in RATING_SCALES if highest <= s[1]), (0, float(highest)))) / 2
    return (ratings < middle).fill_null(False), middle
