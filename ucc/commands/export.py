"""Everyone's list, streamed to CSV or Parquet."""

import csv
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from ucc_model.durable import move_durably
from ucc_model.errors import UserError
from ucc_model.ranking.query import Query
from ucc_service.runtime.state import State

COLUMNS = ["user_id", "item_id", "rank", "score"]
_FORMULA = re.compile(r"(?!-\d+$)[\s]*[=+\-@\t\r]")


def export(state: State, target: Path, k: int, titles: bool) -> int:
    """Returns the number of users. The file appears whole or not at all."""
    suffix = target.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise UserError("--out must end in .csv or .parquet.")
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        written = Path(scratch, "lists.csv")
        users = _write_csv(state, written, k, titles, as_text if suffix == ".csv" else str)
        if suffix == ".parquet":
            import polars as pl

            lists = pl.scan_csv(written, infer_schema=False).cast(
                {"rank": pl.Int32, "score": pl.Float32}
            )
            lists.sink_parquet(written := written.with_suffix(suffix))
        move_durably(written, target)
    return users


def holds_lists(path: Path) -> bool:
    """Whether `export` wrote this file. Training on it would feed the model its own lists."""
    if not path.is_file():
        return False  # a pipe can be read only once
    if path.suffix.lower() == ".parquet":
        import polars as pl

        try:
            return list(pl.read_parquet_schema(path))[: len(COLUMNS)] == COLUMNS
        except pl.exceptions.PolarsError:
            return False  # it may be unfinished
    header = ",".join(COLUMNS).encode()
    with path.open("rb") as file:
        return file.read(len(header)) == header


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _write_csv(state: State, path: Path, k: int, titles: bool, guard: Callable[[str], str]) -> int:
    @cache
    def item_cells(item_id: str) -> tuple[str, list[str]]:
        return guard(item_id), [guard(state.catalogue.describe(item_id)["title"])] * titles

    users = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, *["title"] * titles])
        for user_id in state.histories.user_ids():
            users, user = users + 1, guard(user_id)
            for rank, entry in enumerate(state.recommender.recommend(Query(user_id, k=k)), 1):
                item, title = item_cells(entry["item_id"])
                writer.writerow((user, item, rank, f"{entry['score']:.6g}", *title))
    return users
