"""Excel workbooks. The table is on the one sheet that has a fitting header."""

import io
import re
import zipfile

import fastexcel
import polars as pl

from ucc_model.errors import UserError
from ucc_trainer.reading import headers
from ucc_trainer.reading.layout import ROW, Layout
from ucc_trainer.reading.sources import ZIP, require_within_limit
from ucc_trainer.reading.table import Table

# The library holds 32 bytes for each cell up to the farthest, filled or not, and aborts the
# process when it cannot. Past this many, a sheet must be a tenth full.
MAX_SPARSE_CELLS = 10_000_000
_CELL_ADDRESS = re.compile(rb"""r\s*=\s*["']([A-Za-z]{0,9})([0-9]{1,18})""")


def read_workbook(raw: bytes, layout: Layout) -> Table:
    if raw.startswith(ZIP):
        archive = zipfile.ZipFile(io.BytesIO(raw))
        require_within_limit(sum(member.file_size for member in archive.filelist), len(raw))
        for member in archive.filelist:
            _require_compact(archive, member)
    book, sheets, tops = fastexcel.read_excel(raw), {}, {}
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        top = sheet.head(headers.HEADER_ROWS).iter_rows()
        sheets[name], tops[name] = sheet, [[cell or "" for cell in row] for row in top]
    places = {name: headers.find_header(rows, layout) for name, rows in tops.items()}
    fitting = {name: place for name, place in places.items() if place is not None}
    if len(fitting) > 1:
        raise UserError(f"The sheets {list(fitting)} could each be meant. Save one by itself.")
    name = next(iter(fitting), None) or max(sheets, key=lambda each: sheets[each].height)
    if layout.header:
        above, names = 0, headers.given_header(tops[name], layout)
    elif fitting or (layout.query and tops[name]):
        place = fitting.get(name, headers.likeliest_header(tops[name], layout))
        above, names = place + 1, tops[name][place]
    else:
        raise headers.no_header(tops[name], layout)
    cells, header = sheets[name][above:], headers.distinct_names(names)
    cells.columns = header
    cells = cells.select(pl.selectors.by_name(layout.wanted(cells)))
    return Table(cells.with_row_index(ROW, above + 1), f"Excel, sheet {name!r}", header)


def _require_compact(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    letters, last_row, cells, tail = {b"A"}, 0, 0, b""
    with archive.open(member) as file:
        while block := file.read(2**22):
            if addresses := _CELL_ADDRESS.findall(tail + block):
                columns, rows = zip(*addresses, strict=True)
                letters.update(columns)
                last_row, cells = max(last_row, *map(int, set(rows))), cells + len(rows)
            tail = block[-64:]  # an address may lie across two blocks
    last_column = max(map(bytes.upper, letters), key=lambda each: (len(each), each)).decode()
    width = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(last_column[::-1]))
    if width * last_row > max(MAX_SPARSE_CELLS, 10 * cells):
        raise UserError(
            f"A sheet reaches to column {last_column} and row {last_row}, and is nearly all empty. "
            "Delete the stray cells, or save the table as CSV."
        )
