"""Everyone's list, streamed to CSV or Parquet."""

import csv
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from ucc_model.durable import move_durably
from ucc_model.errors import UserError
from ucc_model.ranking.query import Query
from ucc_service.runtime.scenarios import Options, find_scenario, laid_over, query_of
from ucc_service.runtime.state import State

COLUMNS = ["user_id", "item_id", "rank", "score"]
_FORMULA = re.compile(r"(?!-\d+$)[\s]*[=+\-@\t\r]")


def export(state: State, target: Path, options: Options) -> int:
    """Returns the number of users. The file appears whole or not at all.

    `options` are those of a list route. Their `fields` become columns.
    """
    suffix = target.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise UserError("--out must end in .csv or .parquet.")
    if (name := options.pop("scenario", None)) is not None:
        options = laid_over(find_scenario(state.scenarios, name), options)
    query = query_of(options)
    state.recommender.check(query)
    if clashing := {"user_id", "rank"}.intersection(query.fields):
        raise UserError(f"The file has a column {clashing.pop()!r} of its own.")
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        written = Path(scratch, "lists.csv")
        users = _write_csv(state, written, query, as_text if suffix == ".csv" else str)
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


def _write_csv(state: State, path: Path, query: Query, guard: Callable[[str], str]) -> int:
    guard_known = lru_cache(2**16)(guard)

    def cell(value: object) -> object:
        text = "|".join(value) if isinstance(value, list) else value
        return guard_known(text) if isinstance(text, str) else text

    further = [name for name in dict.fromkeys(query.fields) if name not in COLUMNS]
    further += ["reason"] * query.explain
    users = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*COLUMNS, *map(guard, further)])
        for user_id in state.histories.user_ids():
            users, user = users + 1, guard(user_id)
            entries = state.recommender.recommend(replace(query, user_id=user_id))
            for rank, entry in enumerate(cast(list[dict[str, Any]], entries), query.offset + 1):
                item, score = guard_known(entry["item_id"]), f"{entry['score']:.6g}"
                writer.writerow([user, item, rank, score, *[cell(entry[name]) for name in further]])
    return users
