"""An export of interactions, or a catalogue of items, and a summary of how it was read."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from ucc_model.arrays import Rows
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.history import DISLIKE, UNTYPED, History
from ucc_model.errors import UserError
from ucc_trainer.reading import tables
from ucc_trainer.reading.cells import clean_ids, is_return, last_texts, low_ratings
from ucc_trainer.reading.columns import INTERACTION_ROLES, ITEM_ROLES, Layout
from ucc_trainer.reading.lists import is_lists, read_lists
from ucc_trainer.reading.times import read_times

RETURN_TYPES = ["return", "returned", "refund", "refunded"]


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    item_columns: Mapping[str, str] = field(default_factory=dict)
    """The same for the items file."""
    date_order: str | None = None


@dataclass(frozen=True)
class Summary:
    format: str
    columns: dict[str, str]
    rows: int
    skipped: int
    skipped_by_reason: dict[str, int]
    users: int
    items: int
    interactions: int
    """Distinct pairs."""
    repeat_share: float
    """The share of kept rows whose pair is on an earlier row too."""
    rows_by_type: dict[str, int]
    liked_from_rating: float | None
    first_time: str | None
    last_time: str | None
    titles: int

    def lines(self) -> dict[str, str]:
        def counts(by_name: Mapping[str, int]) -> str:
            return ", ".join(f"{count:,} {name}" for name, count in list(by_name.items())[:8])

        lines = {
            "Format": self.format,
            "Columns": ", ".join(f"{role} = {name}" for role, name in self.columns.items()),
            "Rows": f"{self.rows:,}, of which {self.rows - self.skipped:,} kept",
            "Skipped": counts(self.skipped_by_reason),
            "Users": f"{self.users:,}",
            "Items": f"{self.items:,}" + f", {self.titles:,} with a title" * bool(self.titles),
            "Interactions": f"{self.interactions:,} distinct pairs",
            "Repeats": f"{self.repeat_share:.1%} of kept rows",
            "Types": "" if list(self.rows_by_type) == [UNTYPED] else counts(self.rows_by_type),
            "Ratings": ""
            if self.liked_from_rating is None
            else f"below {self.liked_from_rating:g} is seen, not liked",
            "Times": f"{self.first_time} to {self.last_time}" if self.first_time else "none",
        }
        return {name: text for name, text in lines.items() if text}


@dataclass(frozen=True)
class Export:
    history: History
    """An entry per kept row, not yet merged."""
    catalogue: Catalogue
    summary: Summary


def read_interactions(path: Path, options: ReadOptions) -> Export:
    with _naming(path):
        table = _read_table(path, Layout(INTERACTION_ROLES, ("user", "item"), options.columns))
        cells = table.cells
        kind = pl.col("type").str.to_lowercase() if "type" in cells else pl.lit(None, pl.String)
        cells, skipped = _skip(cells.with_columns(type=kind.fill_null(UNTYPED)))
        cells = clean_ids(clean_ids(cells, "user"), "item")
        dated = (
            read_times(cells, options.date_order)
            if "time" in cells
            else pl.zeros(len(cells), eager=True)
        )
        # A place on a line serves as a time long ago: it orders, and dates nothing.
        cells = cells.with_columns(time=cells.get_column("place", default=dated).cast(pl.Float64))
        middle = None
        if "rating" in cells:
            low, middle = low_ratings(cells)
            latest_is_low = pl.col("low").sort_by("time", "row").last().over("user", "item")
            kind = pl.when(latest_is_low).then(pl.lit(DISLIKE)).otherwise("type")
            cells = cells.with_columns(low=low).with_columns(type=kind)

    (users, user), (items, item), (types, type_) = (
        _rows(cells[name]) for name in ("user", "item", "type")
    )
    times = cells["time"].to_numpy()
    history = History(users, items, types, user, item, type_, times, times)
    catalogue = Catalogue(*last_texts(cells))
    pairs, dates = history.count_pairs(), dated.filter(dated > 0).to_numpy()
    summary = Summary(
        format=table.format,
        columns=table.columns,
        rows=table.cells.height,
        skipped=sum(skipped.values()),
        skipped_by_reason=skipped,
        users=len(users),
        items=len(items),
        interactions=pairs,
        repeat_share=1 - pairs / len(history),
        rows_by_type=dict(zip(types, np.bincount(type_).tolist(), strict=True)),
        liked_from_rating=middle,
        first_time=_written(dates.min()) if len(dates) else None,
        last_time=_written(dates.max()) if len(dates) else None,
        titles=len(catalogue.titles),
    )
    return Export(history, catalogue, summary)


def read_items(path: Path, options: ReadOptions) -> Catalogue:
    with _naming(path):
        layout = Layout(ITEM_ROLES, ("item",), options.item_columns, "--items-column {}=NAME")
        cells = clean_ids(_read_table(path, layout).cells.drop_nulls("item"), "item")
        if cells.is_empty():
            raise UserError("It lists no items.")
    listed = cells["item"].unique(maintain_order=True).to_list()
    return Catalogue(*last_texts(cells), listed, time.time())


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _read_table(path: Path, layout: Layout) -> tables.Table:
    raw = tables.read_bytes(path)
    if not tables.is_text(raw):
        return tables.read_binary_table(raw, layout)
    raw = tables.to_utf8(raw)
    if "user" in layout.required and is_lists(raw):
        return read_lists(raw)
    return tables.read_text_table(raw, layout)


def _skip(cells: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
    returned = pl.col("type").is_in(RETURN_TYPES) | (is_return() if "quantity" in cells else False)
    reasons = {
        "no user": pl.col("user").is_null(),
        "no item": pl.col("item").is_null(),
        "returns": returned,
    }
    skipped = {}
    for reason, applies in reasons.items():
        kept = cells.filter(~applies)
        if kept.height < cells.height:
            skipped[reason] = cells.height - kept.height
        cells = kept
    if cells.is_empty():
        raise UserError(f"It has no usable rows. Skipped: {skipped or 'none'}.")
    return cells, skipped


def _rows(column: pl.Series) -> tuple[list[str], Rows]:
    distinct = column.unique(maintain_order=True)
    rows = column.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
    return distinct.to_list(), rows.to_numpy()


def _written(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M")
