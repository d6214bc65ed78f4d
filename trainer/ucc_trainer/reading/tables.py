"""From a file of any supported format to columns of text. The content tells the format."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import charset_normalizer
import fastexcel
import polars as pl

from ucc_model.errors import UserError
from ucc_trainer.reading.columns import Layout

MAX_BYTES = 2 * 2**30
MAX_ROWS = 200_000_000
HEADER_ROWS = 50
SEPARATORS = ",;\t|"
CHUNK_ROWS = 2_000
PARQUET, XLSX, XLS, GZIP = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"


@dataclass(frozen=True)
class Table:
    cells: pl.DataFrame
    """A text column per role, null where blank, and `row`, which counts from the file's top."""
    format: str
    columns: dict[str, str]
    """The file's own name for each role."""


def read_bytes(path: Path) -> bytes:
    """The file, unpacked if it is gzip."""
    try:
        _require_within_limit(path.stat().st_size)
        raw = path.read_bytes()
        if raw.startswith(GZIP):
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MAX_BYTES + 1)
            _require_within_limit(len(raw))
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read it: {error}") from None
    if not raw.strip():
        raise UserError("It is empty.")
    return raw


def is_text(raw: bytes) -> bool:
    return not raw.startswith((PARQUET, XLSX, XLS))


def to_utf8(raw: bytes) -> bytes:
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_bytes(raw, cp_isolation=encodings, threshold=1.0).best()
    if text is None:
        raise UserError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(text).encode()


def read_text_table(utf8: bytes, layout: Layout) -> Table:
    if re.match(rb"[\s\[]*\{", utf8):
        return _json_lines(utf8, layout)
    return _csv(utf8, layout)


def read_binary_table(raw: bytes, layout: Layout) -> Table:
    try:
        return _parquet(raw, layout) if raw.startswith(PARQUET) else _workbook(raw, layout)
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise UserError(f"It is not a whole Parquet file or Excel workbook: {error}") from None


def _require_within_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"It is over the limit of {MAX_BYTES // 2**30} GiB, unpacked.")


def _lines(utf8: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")


def _csv(utf8: bytes, layout: Layout) -> Table:
    lines, tried = _lines(utf8), []
    for number, line in enumerate(islice(lines, HEADER_ROWS), 1):
        for separator in SEPARATORS:
            header = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            tried.append(header)
            if layout.fits(header):
                # Polars is faster, but refuses an ordinary bare quote, as in: 24" screen.
                rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
                places = layout.locate(header)
                cells = _collect(rows, len(header), places, number)
                return _table(cells, number, f"CSV, separated by {separator!r}", header, places)
    raise layout.misfit(tried)


def _collect(
    rows: Iterable[list[str]], width: int, places: dict[str, int], above: int
) -> pl.DataFrame:
    schema = dict.fromkeys(places, pl.String)
    chunks, chunk, number = [], list[list[str]](), above

    def flush() -> None:
        columns = {role: [row[place] for row in chunk] for role, place in places.items()}
        chunks.append(pl.DataFrame(columns, schema))
        chunk.clear()

    try:
        for number, row in enumerate(rows, above + 1):
            if len(row) != width:
                if any(cell.strip() for cell in row[width:]):
                    raise UserError(
                        f"Row {number} has {len(row)} fields, and the header has {width}. "
                        "A value that holds the separator needs quotes."
                    )
                row += [""] * (width - len(row))
            chunk.append(row)
            if len(chunk) == CHUNK_ROWS:
                flush()
    except csv.Error as error:
        raise UserError(
            f"Row {number + 1} has a quote that is not closed properly ({error})."
        ) from None
    flush()
    return pl.concat(chunks, rechunk=True)


def _json_lines(utf8: bytes, layout: Layout) -> Table:
    """Any line may bring a new key, so each key that could have a role is kept until the end."""
    records, chunks = _records(utf8), []
    wanted: dict[str, bool] = {}
    while chunk := list(islice(records, CHUNK_ROWS)):
        keys = dict.fromkeys(chain.from_iterable(chunk))
        wanted |= {key: layout.could_use(key) for key in keys if key not in wanted}
        columns = {key: [_text(each.get(key)) for each in chunk] for key in keys if wanted[key]}
        columns = {"": [""] * len(chunk)} | columns  # so that blank lines still count
        chunks.append(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))
    header, frame = list(wanted), pl.concat(chunks, how="diagonal", rechunk=True)
    places = _locate(header, layout)
    cells = pl.DataFrame({role: frame.get_column(header[at]) for role, at in places.items()})
    return _table(cells, 0, "JSON Lines", header, places)


def _records(utf8: bytes) -> Iterator[dict[str, Any]]:
    # Numbers stay text, as written.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    for number, line in enumerate(map(str.strip, _lines(utf8)), 1):
        try:
            record, end = decoder.raw_decode(line) if line else ({}, 0)
        except ValueError:
            record = None
        if not isinstance(record, dict) or end < len(line):
            raise UserError(
                f"Row {number} is not one JSON object on one line, as JSON Lines needs."
            )
        yield record


def _text(value: Any) -> str:
    text = "|".join(map(str, value)) if isinstance(value, list) else str(value or "")
    # JSON can hold half of an emoji, as a cut-off title does, and UTF-8 cannot.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _parquet(raw: bytes, layout: Layout) -> Table:
    file = pl.scan_parquet(raw)
    schema = file.collect_schema()
    header = schema.names()
    places = _locate(header, layout)
    if file.select(pl.len()).collect().item() > MAX_ROWS:
        raise UserError(f"It is over the limit of {MAX_ROWS:,} rows.")

    def text(place: int) -> pl.Expr:
        column, kind = pl.nth(place), schema[header[place]]
        if isinstance(kind, pl.List):
            return column.cast(pl.List(pl.String)).list.join("|")
        return (column.fill_nan(None) if kind.is_float() else column).cast(pl.String)

    cells = file.select(**{role: text(place) for role, place in places.items()}).collect()
    return _table(cells, 0, "Parquet", header, places)


def _workbook(raw: bytes, layout: Layout) -> Table:
    if raw.startswith(XLSX):
        _require_within_limit(
            sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).filelist)
        )
    book, tables, tried = fastexcel.read_excel(raw), {}, []
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        for number, row in enumerate(sheet.head(HEADER_ROWS).iter_rows(), 1):
            header = [cell or "" for cell in row]
            tried.append(header)
            if layout.fits(header):
                places = layout.locate(header)
                cells = sheet[number:].select(**{role: pl.nth(at) for role, at in places.items()})
                tables[name] = _table(cells, number, f"Excel, sheet {name!r}", header, places)
                break
    if len(tables) > 1:
        raise UserError(f"The sheets {list(tables)} could each be meant. Save one by itself.")
    if not tables:
        raise layout.misfit(tried)
    return tables.popitem()[1]


def _locate(header: list[str], layout: Layout) -> dict[str, int]:
    if not layout.fits(header):
        raise layout.misfit([header])
    return layout.locate(header)


def _table(
    cells: pl.DataFrame, above: int, form: str, header: list[str], places: dict[str, int]
) -> Table:
    columns = {role: header[place].strip() for role, place in places.items()}
    cells = cells.select(pl.all().str.strip_chars().replace("", None))
    blank = pl.all_horizontal(pl.col(*places).is_null())
    # Files that were joined end to end have the header more than once.
    repeated = pl.all_horizontal(pl.col(role).eq_missing(name) for role, name in columns.items())
    return Table(cells.with_row_index("row", above + 1).filter(~blank & ~repeated), form, columns)
