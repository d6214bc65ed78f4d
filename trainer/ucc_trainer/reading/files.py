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
from ucc_model.data.effects import UNTYPED, VOID, Effect, Effects, type_name
from ucc_model.data.events import GUEST, NO_ORDER, Events
from ucc_model.data.history import History
from ucc_model.data.standing import is_liked, standing_effects
from ucc_model.errors import UserError
from ucc_trainer.reading import tables
from ucc_trainer.reading.cells import (
    clean_ids,
    is_return,
    is_void,
    last_texts,
    low_ratings,
    quantities,
)
from ucc_trainer.reading.columns import INTERACTION_ROLES, ITEM_ROLES, Layout
from ucc_trainer.reading.lists import is_lists, read_lists
from ucc_trainer.reading.times import read_times

DISLIKE = "dislike"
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
    liked: int
    """Distinct pairs of known users that are liked once undos and dislikes have been applied."""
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
            "Rows": f"{self.rows:,}",
            "Among them": counts(self.skipped_by_reason),
            "Users": f"{self.users:,}",
            "Items": f"{self.items:,}" + f", {self.titles:,} with a title" * bool(self.titles),
            "Interactions": f"{self.interactions:,} distinct pairs, {self.liked:,} liked",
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
    events: Events
    """An entry for each row that has an item, in the file's order."""
    catalogue: Catalogue
    summary: Summary

    @property
    def history(self) -> History:
        standing = standing_effects(self.events, Effects())
        counts = np.isin(standing, [Effect.LIKE, Effect.DISLIKE]) & ~self.events.by_guest
        kept = self.events.take(counts)
        ids = kept.user_ids, kept.item_ids, kept.types
        return History(*ids, kept.user, kept.item, kept.type, kept.time, kept.time)


def read_interactions(path: Path, options: ReadOptions, effects: Effects | None = None) -> Export:
    with _naming(path):
        table = _read_table(path, Layout(INTERACTION_ROLES, ("user", "item"), options.columns))
        absent = [role for role in INTERACTION_ROLES if role not in table.cells]
        cells = table.cells.with_columns(pl.lit(None, pl.String).alias(role) for role in absent)
        cells = cells.with_columns(pl.col("type").fill_null(UNTYPED))
        spelled = {written: type_name(written) for written in cells["type"].unique()}
        cells = cells.with_columns(pl.col("type").replace(spelled))
        returned = pl.col("type").is_in(RETURN_TYPES) | is_return()
        skipped = _count_uncounted(cells, returned)
        cells = clean_ids(clean_ids(cells.drop_nulls("item"), "user"), "item")
        cells = cells.with_columns(time=read_times(cells, options.date_order).cast(pl.Float64))
        low, middle = low_ratings(cells)

    alone = pl.when(pl.col("order").is_null()).then(is_void())
    void = alone.otherwise(is_void().any().over("order")) | (is_return() & (quantities() == 0))
    undone = pl.when(void).then(pl.lit(VOID)).when(returned).then(pl.lit("return"))
    type_ = undone.when(low).then(pl.lit(DISLIKE)).otherwise("type")
    counted = cells.select(pl.col("user").is_not_null() & ~returned).to_series().to_numpy()
    cells = cells.with_columns(
        pl.col("user").fill_null(GUEST),
        pl.col("order").fill_null(NO_ORDER),
        type=type_,
        quantity=quantities(),
    )
    (users, user), (items, item), (types, type_rows), (orders, order) = (
        _rows(cells[name]) for name in ("user", "item", "type", "order")
    )
    numbers = cells["time"].to_numpy(), cells["quantity"].to_numpy()
    events = Events(users, items, types, orders, user, item, type_rows, order, *numbers)
    catalogue, kept = Catalogue(*last_texts(cells)), events.take(counted)
    pairs, dates = kept.count_pairs(), kept.time[kept.time > 0]
    type_counts = zip(types, np.bincount(kept.type).tolist(), strict=False)
    summary = Summary(
        format=table.format,
        columns=table.columns,
        rows=table.cells.height,
        skipped=sum(skipped.values()),
        skipped_by_reason=skipped,
        users=len(np.unique(kept.user)),
        items=len(np.unique(kept.item)),
        interactions=pairs,
        liked=events.take(is_liked(events, effects or Effects())).count_pairs(),
        repeat_share=1 - pairs / len(kept),
        rows_by_type={name: count for name, count in type_counts if count},
        liked_from_rating=middle if "rating" in table.columns else None,
        first_time=_written(dates.min()) if len(dates) else None,
        last_time=_written(dates.max()) if len(dates) else None,
        titles=len(catalogue.titles),
    )
    return Export(events, catalogue, summary)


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


def _count_uncounted(cells: pl.DataFrame, returned: pl.Expr) -> dict[str, int]:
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
    return skipped


def _rows(column: pl.Series) -> tuple[list[str], Rows]:
    distinct = column.unique(maintain_order=True)
    rows = column.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
    return distinct.to_list(), rows.to_numpy()


def _written(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M")
