"""An items file's further columns as typed attributes. A column's cells tell its type."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ucc_model.arrays import Floats
from ucc_model.data.attribute_values import OPERATOR_MARKS, Value
from ucc_model.data.attributes import Attributes, StoredColumn
from ucc_trainer.reading.categories import split_cells
from ucc_trainer.reading.cells import NO_NUMBER, Column, as_numbers
from ucc_trainer.reading.names import is_named

NUMBER_SHARE = 0.9
"""Of its filled rows, for a column to hold numbers. The rest, such as "on request", stay text."""
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_CURRENCY = r"^\p{Sc} ?| ?\p{Sc}$|^[A-Z]{3} | [A-Z]{3}$"
# A leading zero, an exponent or more digits than a float keeps: these are codes.
_CODE = r"^0\d|\d{16}|^\d+[eE]\d"
_LISTS = ".*(tags|genres|labels|regions|countries|markets|sizes|colou?rs)"


def read_attributes(item: Column, columns: dict[str, Column]) -> Attributes:
    """Each item gets a column's value from its last row that has one."""
    stored = {}
    for name, column in columns.items():
        entries = np.flatnonzero(item.filled & column.filled)
        if len(entries):
            codes = np.zeros(len(item.values), np.int32)
            codes[item.codes[entries]] = column.codes[entries] + 1
            safe_name = re.sub(f"[{OPERATOR_MARKS}]", "_", name.strip())
            stored[safe_name] = StoredColumn([None, *_typed(name, column)], codes)
    return Attributes(item.values.to_list() if stored else [], stored)


def read_vectors(item_ids: Sequence[str], cells: Column) -> dict[str, Floats]:
    """`cells` has a row for each id, with numbers between any of the usual separators."""
    parts = cells.values.str.extract_all(r"[^\s\[\](){},;|]+")
    numbers = parts.list.eval(pl.element().cast(pl.Float32, strict=False))
    is_whole = numbers.list.eval(pl.element().is_finite().fill_null(False)).list.all()
    cells.refuse(~is_whole, "vector", "is not a list of numbers.")
    lengths = numbers.list.len()
    usual = lengths.filter(lengths > 0).mode().first() or 0
    cells.refuse((lengths != usual) & (lengths > 0), "vector", f"does not have {usual!s} numbers.")
    vectors = [each.to_numpy() for each in numbers]
    codes = zip(item_ids, cells.codes.tolist(), strict=True)
    return {id_: vectors[code] for id_, code in codes if id_ and code >= 0 and len(vectors[code])}


def _typed(name: str, column: Column) -> Sequence[Value | None]:
    """A value for each of the column's distinct cells."""
    texts: list[str] = column.values.to_list()
    if all(text.lower() in _BOOLEANS for text in texts) and not is_named(name, "country|region"):
        return [_BOOLEANS[text.lower()] for text in texts]
    numbers, is_gap = _numbers(column.values), column.values.str.to_lowercase().is_in(NO_NUMBER)
    numeric_rows = column.spread(numbers.is_not_null(), False).sum()
    other_rows = column.count - numeric_rows - column.spread(is_gap, False).sum()
    is_code = column.values.str.contains(_CODE).any()
    if numeric_rows > NUMBER_SHARE * (numeric_rows + other_rows) and not is_code:
        cells = zip(texts, numbers.to_list(), is_gap.to_list(), strict=True)
        return [None if gap else _number_or_text(number, text) for text, number, gap in cells]
    if is_named(name, _LISTS) or column.values.str.contains(r"""\||^\[['"].*\]$""").any():
        split = split_cells(name, set(texts), is_list=is_named(name, _LISTS))
        return [split[text] or None for text in texts]
    return texts


def _numbers(texts: pl.Series) -> pl.Series:
    """With currencies and thousands separators, as prices are written."""
    bare = texts.str.replace_all(_CURRENCY, "")
    with_commas = bare.filter(bare.str.contains(r"\d,\d"))
    if with_commas.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$").all():
        return as_numbers(bare.str.replace_all(",", ""))
    if with_commas.str.contains(r"\.\d{3},").any():
        return as_numbers(bare.str.replace_all(".", "", literal=True))
    return as_numbers(bare)


def _number_or_text(number: float | None, text: str) -> Value:
    if number is None:
        return text
    return int(number) if number.is_integer() and abs(number) < 2**53 else number
