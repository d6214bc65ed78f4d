"""From a path to one table of text. The content tells the format."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import fastexcel
import polars as pl
from bs4 import UnicodeDammit

from ucc_model.errors import UserError
from ucc_trainer.reading import delimited, documents, headers
from ucc_trainer.reading.layout import ROW, Layout, OtherColumnsError
from ucc_trainer.reading.lists import is_lists, read_lists
from ucc_trainer.reading.nested import flatten, read_parquet
from ucc_trainer.reading.sources import GZIP, MAX_BYTES, ZIP, read_parts, require_short_lines
from ucc_trainer.reading.table import PART, Table
from ucc_trainer.reading.workbooks import read_workbook

PARQUET, XLS = b"PAR1", b"\xd0\xcf\x11\xe0"
_FOOTER = re.compile(r"(grand )?(totals?|sum):?|```", re.IGNORECASE)


def read_table(path: Path, layout: Layout) -> Table:
    """A table that has the required columns, with the header of the file as it was written."""
    try:
        table = _read_in_place(path, layout) or _join(
            {name: _read_named(name, raw, layout) for name, raw in read_parts(path)}
        )
    except (OSError, EOFError, NotImplementedError, zlib.error, zipfile.BadZipFile) as error:
        raise UserError(f"Cannot read it: {error}") from None
    except RecursionError:
        raise UserError(documents.TOO_DEEP) from None
    except MemoryError:
        raise UserError("There is not enough memory to read it.") from None
    if not set(layout.made_for) <= set(table.header):
        raise OtherColumnsError("It has other columns than the file that the options were for.")
    if layout.query:
        table = replace(table, cells=_query(table, layout))
    if layout.missing(table.names):
        raise headers.no_header([table.names if layout.query else table.header], layout)
    for role, name in layout.given.items():
        if name != "none" and not layout.ranks(role, table.names):
            option = layout.column_option(role, name)
            raise OtherColumnsError(f"There is no column {name!r}, which {option} names.")
    return replace(table, cells=_without_filler(table))


def _read_in_place(path: Path, layout: Layout) -> Table | None:
    """A large CSV file, without a copy of it in memory."""
    size = path.stat().st_size
    if not path.is_file() or not delimited.HEAD_BYTES < size <= MAX_BYTES:
        return None
    with path.open("rb") as file:
        head = file.read(delimited.HEAD_BYTES)
        if head.startswith((PARQUET, ZIP, XLS, GZIP)):
            return None
        require_short_lines(file)
    return delimited.read_regular(path.absolute(), head, layout)


def _read_named(name: str, raw: bytes, layout: Layout) -> Table:
    try:
        table = _read_part(raw, layout)
    except UserError as error:
        raise type(error)(f"{name}: {error}" if name else error) from None
    # Spark and Hive take a column out of the files, and write it in their folders' names.
    in_path = {key: unquote(value) for key, value in re.findall(r"([^/=]+)=([^/]*)/", name)}
    added = [pl.lit(value).alias(key) for key, value in in_path.items() if key not in table.header]
    header = list(dict.fromkeys([*table.header, *in_path]))
    return Table(table.cells.with_columns(added), table.format, header)


def _read_part(raw: bytes, layout: Layout) -> Table:
    if raw.startswith((PARQUET, ZIP, XLS)):
        try:
            return (read_parquet if raw.startswith(PARQUET) else read_workbook)(raw, layout)
        except (pl.exceptions.PolarsError, fastexcel.FastExcelError) as error:
            raise UserError(f"It is not a whole Parquet file or Excel workbook: {error}") from None
    require_short_lines(io.BytesIO(raw))
    if table := delimited.read_regular(raw, raw[: delimited.HEAD_BYTES], layout):
        return table
    text = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text[:100]:
        raise UserError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if documents.is_json(text):
        return documents.read_json(text, layout)
    if documents.is_xml(text):
        return documents.read_xml(text, layout)
    if not layout.is_catalogue and not layout.header and is_lists(text):
        return read_lists(text, layout)
    return delimited.read_any(text, layout)


def _join(parts: dict[str, Table]) -> Table:
    if not parts:
        raise UserError("It is empty.")
    (first_name, first), *others = parts.items()
    if not others:
        return first
    for name, part in others:
        # A key of JSON may well be absent for a day.
        if set(part.names) != set(first.names) and "JSON" not in first.format and len(part.cells):
            raise UserError(
                f"{first_name} and {name} have different columns, so they are not parts of one "
                "table. Give one file, or a folder that holds only the parts."
            )
    part_names = pl.Enum(list(parts))
    named = [
        part.cells.with_columns(pl.lit(name, part_names).alias(PART))
        for name, part in parts.items()
    ]
    header = list(dict.fromkeys(name for part in parts.values() for name in part.header))
    return Table(
        pl.concat(named, how="diagonal"), f"{len(parts):,} files of {first.format}", header
    )


def _query(table: Table, layout: Layout) -> pl.DataFrame:
    try:
        found = pl.SQLContext(file=table.cells[table.names]).execute(layout.query or "")
        return flatten(found.with_row_index(ROW, 1), layout).collect()
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"{layout.option('query')} failed: {cause}. The table is called file, and its columns "
            f"are all text: {str(table.names)[:300]}."
        ) from None


def _without_filler(table: Table) -> pl.DataFrame:
    """Without a last row of totals, blank rows, and the header again, as joined files have it."""
    cells = table.cells
    last = cells[table.names].row(-1) if cells.height else ()
    if None in last and _FOOTER.fullmatch(next(filter(None, last), "")):
        cells = cells[:-1]
    columns = {name: pl.selectors.by_name(name).as_expr() for name in table.names}
    first = table.names[0]
    if not cells[first].has_nulls() and not cells[first].str.ends_with(first).any():
        return cells
    blank = pl.all_horizontal(
        each.str.strip_chars().fill_null("") == "" for each in columns.values()
    )
    again = pl.all_horizontal(
        each.str.strip_chars(" \ufeff").eq_missing(name) for name, each in columns.items()
    )
    return cells.filter(~blank & ~again)
