"""Which row names the columns, and what to advise when none does."""

import re
from collections import Counter
from collections.abc import Sequence

from ucc_trainer.reading.layout import Layout, OtherColumnsError, sql_name
from ucc_trainer.reading.names import NUMBERED_ITEM, is_named

HEADER_ROWS = 50
MAX_COLUMNS = 2_000
Rows = Sequence[Sequence[str]]

_TIME = r"1\d{9}(\d{3})?(\.\d+)?|[89]\d{8}|\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{4}.*"
_RATING = r"(\d|10)(\.[05])?"
_ASIN_OR_ISBN = r"B0[0-9A-Z]{8}|\d{9}[\dX]"


def find_header(rows: Rows, layout: Layout) -> int | None:
    """The place of the first row that names the required columns."""
    # A title such as "Products" names a column too, but it stands alone in its row.
    fewest = min(2, usual_width(rows))
    filled = (place for place, row in enumerate(rows) if sum(map(bool, row)) >= fewest)
    return next((place for place in filled if not layout.missing(rows[place])), None)


def usual_width(rows: Rows) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def likeliest_header(rows: Rows, layout: Layout) -> int:
    """For rows of which none names all the required columns."""
    width = usual_width(rows)
    full = [place for place, row in enumerate(rows) if 2 * sum(map(bool, row)) > width]
    return max(full, key=lambda place: layout.likeness(rows[place]), default=0)


def distinct_names(header: Sequence[str]) -> list[str]:
    """A second `Email` becomes `Email (2)`."""
    seen, names = Counter[str](), []
    for name in (cell.strip() or "(no name)" for cell in header):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def given_header(rows: Rows, layout: Layout) -> list[str]:
    names = (layout.header or "").split(",")
    option = layout.option("header")
    if find_header(rows[:1], layout) is not None:
        raise OtherColumnsError(f"It has a header row of its own. Leave out {option}.")
    if usual_width(rows) != len(names):
        raise OtherColumnsError(
            f"It has {usual_width(rows)} columns, and {option} names {len(names)}."
        )
    return names


def no_header(rows: Rows, layout: Layout) -> OtherColumnsError:
    """The error for a table that begins with these rows, with the option that is likely to help."""
    rows = rows[likeliest_header(rows, layout) :]
    header = list(rows[0]) if rows else []
    missing = layout.missing(header)
    problem = (
        f"Found no {' or '.join(missing or layout.required)} column among {str(header)[:300]}."
    )
    numbered = [name for name in header if is_named(name, NUMBERED_ITEM)]
    if len(numbered) > 1 and "item" in missing:
        advice = f"For a row for each item, use {_query_for_numbered(numbered, rows, layout)}"
    elif missing == ["item"] and (titles := layout.ranks("title", header)):
        option = layout.column_option("item", titles[0][0])
        advice = f"If their names tell the items apart, use {option}. Or name another column."
    elif len(header) > 1 and not layout.likeness(header) and re.search(r"\d", "".join(header)):
        advice = (
            "It seems to have no header row. Name its columns in their order, such as "
            f"{layout.option('header')} {','.join(_guess_names(rows, layout))}"
        )
    else:
        options = " and ".join(layout.column_option(role) for role in missing or layout.required)
        advice = (
            f"Use {options}. There is also {layout.option('header')} for a file with no header "
            f"row, {layout.option('separator')}, and {layout.option('query')} to reshape it in SQL."
        )
    return OtherColumnsError(f"{problem} {advice}")


def _query_for_numbered(names: list[str], rows: Rows, layout: Layout) -> str:
    cells = " ".join(cell for row in rows[1:] for cell in row)
    key = next((key for key in ("sku", "product_id") if f"{key}:" in cells), None)
    selects = []
    for name in names:
        column = sql_name(name)
        item = f"regexp_extract({column}, '{key}:([^|]+)', 1)" if key else column
        selects.append(f"SELECT *, {item} AS item_id FROM file WHERE {column} IS NOT NULL")
    return f'{layout.option("query")} "{" UNION ALL ".join(selects)}"'


def _guess_names(rows: Rows, layout: Layout) -> list[str]:
    """Only ever advice: nothing in the values proves which id is the user's."""
    width = len(rows[0])
    if layout.is_catalogue:
        return ["item_id", "title", "categories", *["other"] * width][:width]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))

    def all_are(place: int, pattern: str) -> bool:
        return all(re.fullmatch(pattern, cell) for cell in columns[place])

    item_first = all_are(0, _ASIN_OR_ISBN) and not all_are(1, _ASIN_OR_ISBN)
    names = ["item_id", "user_id"] if item_first else ["user_id", "item_id"]
    for place in range(2, width):
        kinds = {"timestamp": _TIME, "rating": _RATING}
        fitting = (name for name in kinds if name not in names and all_are(place, kinds[name]))
        names.append(next(fitting, "other"))
    return names
