"""Which files `ucc schedule` takes."""

import polars as pl
import pytest

from tests.harness import write_csv
from ucc.commands import schedule
from ucc_service.home import Home


@pytest.fixture
def trainings(monkeypatch):
    """The size of the export at each start of a training."""
    sizes = []

    def record(command, check):
        with open(command[-1]) as export:  # noqa: PTH123
            sizes.append(len(export.readlines()))

    monkeypatch.setattr(schedule.subprocess, "run", record)
    return sizes


def test_it_waits_for_a_copy_to_finish(tmp_path, monkeypatch, trainings):
    export = write_csv(tmp_path / "orders.csv", "user_id,item_id", [])
    still_to_come = ["ana,tea\n"] * 3

    def copy_on(_):
        if still_to_come:
            export.write_text(export.read_text() + still_to_come.pop())

    monkeypatch.setattr(schedule.time, "sleep", copy_on)
    schedule.train_if_new(Home(tmp_path / "home"), tmp_path, None, [])
    assert trainings == [4]


def test_it_passes_over_exported_lists(tmp_path):
    orders = write_csv(tmp_path / "orders.csv", "user_id,item_id", [("ana", "tea")])
    lists = write_csv(
        tmp_path / "a.csv", "user_id,item_id,rank,score,title", [("a", "b", 1, 1, "")]
    )
    pl.read_csv(lists).write_parquet(tmp_path / "b.parquet")
    assert schedule.newest_files(tmp_path) == (orders, None)
