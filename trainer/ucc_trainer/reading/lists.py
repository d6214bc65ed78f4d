"""LightGCN's format: a line per user, with the user's number and then their items, oldest first."""

import re

import polars as pl

from ucc_model.errors import UserError
from ucc_trainer.reading.tables import Table


def is_lists(utf8: bytes) -> bool:
    return re.fullmatch(rb"[\d\s]+", utf8) is not None


def read_lists(utf8: bytes) -> Table:
    lines = pl.DataFrame({"words": utf8.decode().splitlines()}).with_row_index("row", 1)
    words = pl.col("words")
    lines = lines.with_columns(words.str.extract_all(r"\d+")).filter(words.list.len() > 1)
    lines = lines.select("row", user=words.list.first(), item=words.list.slice(1))
    widths = lines["item"].list.len()
    if lines["user"].is_duplicated().any() and (widths > 1).any():
        raise UserError(
            "It has only numbers, but is not a LightGCN list, which has one line per user. "
            "Save it as CSV with a header row such as user_id,item_id,timestamp."
        )
    return Table(lines.explode("item"), "LightGCN lists", {})
