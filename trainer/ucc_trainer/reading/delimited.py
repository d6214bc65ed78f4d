"""CSV and its relatives. The header tells the separator."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from ucc_model.errors import UserError
from ucc_trainer.reading import headers
from ucc_trainer.reading.headers import HEADER_ROWS, MAX_COLUMNS
from ucc_trainer.reading.layout import ROW, SAMPLE_ROWS, Layout, OtherColumnsError
from ucc_trainer.reading.table import Table

# The space is last, because a title above the header has spaces too.
SEPARATORS = ",", ";", "\t", "|", "::", " "
# A separator of several characters is swapped for this one, as the csv module takes only one.
UNIT_SEPARATOR = "\x1f"
LONGEST_HEADER = 100_000
LONGEST_CELL = 2**24
HEAD_BYTES = 2**20


@dataclass(frozen=True)
class Heading:
    separator: str
    lines: int
    """How many lines come before the first row of values."""
    names: list[str]

    @property
    def format(self) -> str:
        return f"CSV, separated by {self.separator!r}"


def read_regular(source: Path | bytes, head: bytes, layout: Layout) -> Table | None:
    """By Polars, which is ten times as fast as `read_any`. None unless it is strict UTF-8 CSV."""
    if re.match(rb"(\xef\xbb\xbf)?\s*[\[{<]", head) or b"\0" in head:
        return None
    if b'"' in head and any(f'{each} "'.encode() in head for each in SEPARATORS):
        return None  # Polars would keep these quotes in the value
    with suppress(UnicodeError, OtherColumnsError, pl.exceptions.PolarsError):
        heading = _find_heading(head[: head.rfind(b"\n") + 1].decode("utf-8-sig"), layout)
        if heading.separator not in (",", ";", "\t", "|") or b"\r" in head.replace(b"\r\n", b""):
            return None
        # Cells beyond the header are read too, since they mean that a row has slipped.
        beyond = ["\0first beyond", "\0second beyond"]
        rows = pl.scan_csv(
            source,
            glob=False,
            has_header=False,
            separator=heading.separator,
            skip_lines=heading.lines,
            schema=dict.fromkeys([*heading.names, *beyond], pl.String),
            missing_columns="insert",
        )
        wanted = layout.wanted(rows.head(SAMPLE_ROWS).drop(beyond).collect())
        slipped = pl.any_horizontal(pl.col(beyond).is_not_null()).alias(beyond[0])
        cells = rows.select(pl.selectors.by_name(wanted), slipped).collect()
        if not cells.drop_in_place(beyond[0]).any():
            cells = cells.with_row_index(ROW, heading.lines + 1)
            return Table(cells, heading.format, heading.names)
    return None


def read_any(text: str, layout: Layout) -> Table:
    """By the csv module, which takes a bare quote, as in `24" screen`, and can name a bad row."""
    heading = _find_heading(text[:HEAD_BYTES], layout)
    csv.field_size_limit(LONGEST_CELL)
    try:
        cells = _collect(text, heading, layout)
    except UserError:
        if '\\"' not in text:
            raise
        cells = _collect(text, heading, layout, escapechar="\\")  # as MySQL writes quotes
    return Table(cells, heading.format, heading.names)


def _split(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[list[str]]:
    if len(separator) > 1:
        lines = (line.replace(separator, UNIT_SEPARATOR) for line in lines)
        return csv.reader(lines, delimiter=UNIT_SEPARATOR, quoting=csv.QUOTE_NONE)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _lines(text: str) -> Iterator[str]:
    # StringIO would hold four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def _find_heading(head: str, layout: Layout) -> Heading:
    lines = [line[:LONGEST_HEADER] for line in islice(_lines(head), HEADER_ROWS)]
    given = layout.separator and layout.separator.replace("\\t", "\t")
    if given in ('"', "\n", "\r"):
        raise UserError(f"{given!r} cannot be a separator.")
    tables = {
        separator: [next(_split([line], separator))[:MAX_COLUMNS] for line in lines]
        for separator in ([given] if given else SEPARATORS)
    }
    even = [separator for separator, rows in tables.items() if _splits_evenly(rows)]
    widths = {each: headers.usual_width(tables[each]) for each in even or list(tables)[:1]}
    named = {each: layout.likeness(next(iter(tables[each]), [])) for each in widths}
    usual = max(widths, key=lambda each: (each != " ", named[each], widths[each]))
    if layout.header:
        names = headers.given_header(tables[usual], layout)
        return Heading(usual, 0, headers.distinct_names(names))
    found = {
        separator: place
        for separator, rows in tables.items()
        if (separator != " " or usual == " ")
        and (place := headers.find_header(rows, layout)) is not None
    }
    if found:
        separator = max(found, key=lambda each: layout.likeness(tables[each][found[each]]))
        place = found[separator]
    elif layout.query and lines:
        separator, place = usual, headers.likeliest_header(tables[usual], layout)
    else:
        raise headers.no_header(tables[usual], layout)
    return Heading(separator, place + 1, headers.distinct_names(tables[separator][place]))


def _splits_evenly(rows: list[list[str]]) -> bool:
    width = headers.usual_width(rows)
    return width > 1 and 2 * sum(len(row) == width for row in rows) >= sum(map(any, rows))


def _collect(text: str, heading: Heading, layout: Layout, **dialect: Any) -> pl.DataFrame:
    rows, chunks = _rows(text, heading, **dialect), list[pl.DataFrame]()
    chunk = list(islice(rows, SAMPLE_ROWS))
    schema = dict.fromkeys(heading.names, pl.String)
    wanted = layout.wanted(pl.DataFrame(chunk, schema, orient="row"))
    places = {name: heading.names.index(name) for name in wanted}
    while chunk or not chunks:
        columns = {name: [row[place] for row in chunk] for name, place in places.items()}
        chunks.append(pl.DataFrame(columns, dict.fromkeys(wanted, pl.String)))
        chunk = list(islice(rows, SAMPLE_ROWS))
    cells = pl.concat(chunks, rechunk=True).select(pl.all().replace("", None))
    return cells.with_row_index(ROW, heading.lines + 1)


def _rows(text: str, heading: Heading, **dialect: Any) -> Iterator[list[str]]:
    """Each as wide as the header."""
    lines, width, number = islice(_lines(text), heading.lines, None), len(heading.names), 0
    try:
        for number, row in enumerate(_split(lines, heading.separator, strict=True, **dialect), 1):
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise UserError(
                        f"Row {heading.lines + number} has {len(row)} fields, and the header has "
                        f"{width}. A value that holds the separator needs quotes."
                    )
                row = (row + [""] * width)[:width]
            yield row
    except csv.Error as error:
        raise UserError(
            f"Row {heading.lines + number + 1} has a quote that is not closed properly ({error})."
        ) from None
