"""JSON Lines, JSON and XML: records that may be nested, and need not all have the same keys."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any
from xml.etree import ElementTree

import polars as pl

from ucc_model.errors import UserError
from ucc_trainer.reading.headers import MAX_COLUMNS
from ucc_trainer.reading.layout import ROW, Layout
from ucc_trainer.reading.nested import flatten
from ucc_trainer.reading.table import Table

CHUNK_ROWS = 10_000
MAX_DEPTH = 32
# An object with more keys than this is a map from values, and its keys are not columns.
MAX_FIELDS = 200
MAX_XML = 128 * 2**20
TOO_DEEP = f"It is nested deeper than the limit of {MAX_DEPTH} levels."
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
Record = dict[str, Any]


def is_json(text: str) -> bool:
    """Also after a comment, so that the error speaks of JSON."""
    return re.match(r"\s*((#|//|```).*\s+)?(\{|\[\s*[\[\]{])", text) is not None


def is_xml(text: str) -> bool:
    return re.match(r"\s*<[?!\w]", text) is not None


def read_json(text: str, layout: Layout) -> Table:
    records = _json_records(text)
    first = list(islice(records, 2))
    if len(first) == 1:
        first = _unwrapped(first[0], layout)
    lines = re.match(r"\s*\{.*\}\s*(\{|$)", text[: 2**20]) is not None
    return _table(chain(first, records), "JSON Lines" if lines else "JSON", layout)


def read_xml(text: str, layout: Layout) -> Table:
    """The records are the commonest element that has others in it, such as a feed's `item`."""
    if len(text) > MAX_XML:
        raise UserError(f"It is over the limit of {MAX_XML // 2**20} MiB for XML.")
    try:
        level = [ElementTree.fromstring(text.lstrip())]
    except ElementTree.ParseError as error:
        raise UserError(f"It is not well-formed XML: {error}.") from None
    while len(level) == 1 and (inner := [each for each in level[0] if len(each) or each.attrib]):
        commonest = Counter(each.tag for each in inner).most_common(1)[0][0]
        level = [each for each in inner if each.tag == commonest]
    return _table(enumerate(map(_xml_record, level), 1), "XML", layout)


def _xml_record(element: ElementTree.Element) -> Record:
    fields: dict[str, list[Any]] = {name: [value] for name, value in element.attrib.items()}
    for child in element:
        value = _xml_record(child) if len(child) else child.text or child.attrib or None
        fields.setdefault(child.tag.rpartition("}")[2], []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def _json_records(text: str) -> Iterator[tuple[int, Record]]:
    """Each object of an array, or of a file of objects, with the line on which it begins."""
    # Numbers stay text, as written.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    opening = re.match(r"\s*\[", text)
    end, line, counted = opening.end() if opening else 0, 1, 0
    while (start := _BETWEEN_RECORDS.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        if opening and text[start] == "]" and not text[start + 1 :].strip():
            return
        try:
            record, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UserError(f"Row {line} is not valid JSON: {error}.") from None
        if not isinstance(record, dict):
            raise UserError(f"Row {line} is not a JSON object, which each record must be.")
        yield line, record
    if opening:
        raise UserError("It is cut short: its JSON array does not end.")


def _unwrapped(only: tuple[int, Record], layout: Layout) -> list[tuple[int, Record]]:
    """The records in a reply such as `{"orders": [...], "page": 1}`."""
    record = only[1]
    lists = [
        value
        for value in record.values()
        if isinstance(value, list) and value and all(isinstance(each, dict) for each in value)
    ]
    if not lists or layout.ranks(layout.required[0], [key for key in record if key[-1:] != "s"]):
        return [only]
    longest = max(lists, key=len)
    return list(enumerate(longest, 1))


def _table(records: Iterator[tuple[int, Record]], form: str, layout: Layout) -> Table:
    chunks, header, wanted = [], dict[str, None](), set[str]()
    while chunk := list(islice(records, CHUNK_ROWS)):
        columns = _columns([record for _, record in chunk], 0, MAX_COLUMNS)
        rows = pl.Series(ROW, [row for row, _ in chunk], pl.UInt32)
        cells = flatten(pl.LazyFrame([rows, *columns]), layout).collect()
        header |= dict.fromkeys(cells.drop(ROW).columns)
        wanted.update(layout.wanted(cells))
        chunks.append(cells[[name for name in cells.columns if name in wanted or name == ROW]])
    if not chunks:
        raise UserError("It is empty.")
    return Table(pl.concat(chunks, how="diagonal", rechunk=True), form, list(header))


def _columns(records: list[Record], depth: int, most: int = MAX_FIELDS) -> list[pl.Series]:
    keys = dict.fromkeys(chain.from_iterable(records))
    if len(keys) > most:
        return []
    columns = (_column([record.get(key) for record in records], depth + 1) for key in keys)
    return [column.alias(_encodable(key)) for key, column in zip(keys, columns, strict=True)]


def _column(values: list[Any], depth: int) -> pl.Series:
    """Text, or lists or structs of it. Among lists, a single value is a list of one."""
    if depth > MAX_DEPTH:
        raise UserError(TOO_DEEP)
    kinds = set(map(type, values))
    if list in kinds and any(value for value in values if isinstance(value, list)):
        lists = [each if isinstance(each, list) else [each] * bool(each) for each in values]
        inner = _column(list(chain.from_iterable(lists)), depth + 1)
        owner = [row for row, each in enumerate(lists) for _ in each]
        grouped = pl.DataFrame({"row": owner, "value": inner}).group_by("row").agg("value")
        every = pl.DataFrame({"row": range(len(values))})
        return every.join(grouped, "row", "left", maintain_order="left")["value"]
    if dict in kinds:
        fields = _columns([each if isinstance(each, dict) else {} for each in values], depth)
        if fields:
            return pl.DataFrame(fields).to_struct()
    if kinds - {str, type(None)}:
        values = [str(each).lower() if isinstance(each, bool) else each for each in values]
        values = [each if isinstance(each, str) else None for each in values]
    if not "".join(filter(None, values)).isascii():
        values = [each and _encodable(each) for each in values]
    return pl.Series(values, dtype=pl.String)


def _encodable(text: str) -> str:
    """JSON can hold half of an emoji, as a cut-off title does, and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
