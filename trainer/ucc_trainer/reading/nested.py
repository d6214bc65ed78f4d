"""From typed and nested columns to flat text: dotted names, and a row for each item of a list."""

from collections.abc import Iterator

import polars as pl

from ucc_model.errors import UserError
from ucc_trainer.reading.layout import ROW, SAMPLE_ROWS, Layout
from ucc_trainer.reading.names import is_named
from ucc_trainer.reading.table import Table

MAX_ROWS = 200_000_000


def read_parquet(raw: bytes, layout: Layout) -> Table:
    rows = pl.scan_parquet(raw)
    if rows.select(pl.len()).collect().item() > MAX_ROWS:
        raise UserError(f"It is over the limit of {MAX_ROWS:,} rows.")
    rows = flatten(rows.with_row_index(ROW, 1), layout)
    sample = rows.head(SAMPLE_ROWS).collect()
    cells = rows.select(ROW, pl.selectors.by_name(layout.wanted(sample))).collect()
    return Table(cells, "Parquet", sample.drop(ROW).columns)


def flatten(rows: pl.LazyFrame, layout: Layout) -> pl.LazyFrame:
    """Text columns and `ROW`. A list of values is joined by `|`, unless the values are items."""
    exploded = ""
    while True:
        schema = rows.collect_schema()
        structs = [name for name, kind in schema.items() if isinstance(kind, pl.Struct)]
        if structs:
            rows = rows.unnest(structs, separator=".")
            continue
        lists = [
            name
            for name, kind in schema.items()
            if isinstance(kind, pl.List)
            and name != exploded
            and name.startswith(exploded)
            and layout.holds_items(_leaves(name, kind))
        ]
        if not lists:
            texts = (_as_text(name, kind) for name, kind in schema.items() if name != ROW)
            return rows.select(ROW, *texts)
        # Only one list, and those within it: an order's refunds would multiply its lines.
        exploded = min(lists, key=lambda name: not is_named(name, ".*(item|product|line)s?"))
        rows = rows.explode(exploded, empty_as_null=True)


def _leaves(name: str, kind: object) -> Iterator[str]:
    if isinstance(kind, pl.List):
        yield from _leaves(name, kind.inner)
    elif isinstance(kind, pl.Struct):
        for field in kind.fields:
            yield from _leaves(f"{name}.{field.name}", field.dtype)
    else:
        yield name


def _as_text(name: str, kind: pl.DataType) -> pl.Expr:
    column = pl.selectors.by_name(name).as_expr()
    if isinstance(kind, pl.BaseExtension):
        column, kind = column.ext.storage(), kind.ext_storage()  # type: ignore[assignment]
    if kind == pl.List(pl.List(pl.String)):
        column, kind = column.list.eval(pl.element().list.join("|")), pl.List(pl.String)
    if isinstance(kind, pl.List) and not kind.inner.is_nested():
        # The last bar shows that a single value is a whole one, whatever commas it has.
        joined = column.cast(pl.List(pl.String)).list.join("|")
        return (joined + "|").replace("|", None)
    if kind.is_nested() or kind == pl.Duration:
        return pl.lit(None, pl.String).alias(name)
    if kind == pl.Binary:
        return _binary_as_text(column).alias(name)
    return (column.fill_nan(None) if kind.is_float() else column).cast(pl.String)


def _binary_as_text(column: pl.Expr) -> pl.Expr:
    """Text where the bytes are text, else hexadecimal, with a UUID's dashes if there are 16."""
    digits = column.bin.encode("hex")
    is_text = digits.str.contains("^([2-7].)*$")
    is_text |= (column.bin.size() != 16) & ~digits.str.contains("^(..)*[01]")
    text = pl.when(is_text).then(column).cast(pl.String, strict=False)
    uuid = digits.str.replace("^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5")
    return text.fill_null(uuid)
