"""LightGCN's format: a line per user, with the user's number and then their items, oldest first."""

import re

import polars as pl

from ucc_trainer.reading import headers
from ucc_trainer.reading.layout import ROW, Layout, OtherColumnsError
from ucc_trainer.reading.table import Table

LISTS = "LightGCN lists"


def is_lists(text: str) -> bool:
    return re.fullmatch(r"[0-9\s]+", text) is not None


def read_lists(text: str, layout: Layout) -> Table:
    lines = pl.DataFrame({"words": text.splitlines()}).with_row_index(ROW, 1)
    words = pl.col("words")
    lines = lines.with_columns(words.str.extract_all(r"\d+")).filter(words.list.len() > 1)
    if _is_table(lines["words"]):
        advice = headers.no_header(lines["words"].head(headers.HEADER_ROWS).to_list(), layout)
        raise OtherColumnsError(f"It has only numbers, but is not a LightGCN list. {advice}")
    lines = lines.select(ROW, user_id=words.list.first(), item_id=words.list.slice(1))
    return Table(lines.explode("item_id"), LISTS, ["user_id", "item_id"])


def _is_table(lines: pl.Series) -> bool:
    """Lists have one line per user, and no place on the line that is always a time or a rating."""
    widths = lines.list.len()
    if not (widths > 2).any():
        return False
    if lines.list.first().is_duplicated().any():
        return True
    if widths.n_unique() > 1:
        return False
    second, third, last = (lines.list.get(place).str.len_chars() for place in (1, 2, -1))
    has_times = (last >= 9).all() and (second < 9).all()
    return has_times or (len(lines) >= 5 and (third == 1).all() and (second > 1).any())
