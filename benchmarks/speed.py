"""Times every feature through the command line and HTTP, with `implicit` in the same run.

    python -m benchmarks.speed [INPUT]... [--preset NAME] [--set KEY=VALUE]...

An input is a public split such as yelp2018, or a multiple of its size for synthetic data.
"""

import argparse
import json
import sys
from collections import defaultdict

import polars as pl

from benchmarks.common import (
    evaluate,
    measure,
    row,
    scratch,
    shuffled_split,
    split_file,
    table,
    timed_training,
)
from benchmarks.peers import CATEGORIES
from benchmarks.serving import SERVICE, time_service
from benchmarks.synthetic import held_out, interactions
from tests.harness import UCC
from ucc_model.bundle.files import read_bundle

TRAINING = "`ucc train`"


def prepare(name, folder):
    """The training file, its rows, and the test file."""
    if name[0].isalpha():
        train = shuffled_split(name, folder)
        return train, pl.read_csv(train), split_file(name, "test")
    frame, test = held_out(interactions(float(name)))
    frame.write_csv(folder / "train.csv")
    test.write_csv(folder / "test.csv")
    return folder / "train.csv", frame, folder / "test.csv"


def time_training(train, frame, test, home, options):
    items = frame.select(pl.col("item_id").unique(maintain_order=True))
    items = items.with_columns(categories=pl.int_range(pl.len()) % CATEGORIES)
    items.write_csv(catalogue := home.with_name("items.csv"))
    seconds, peak = timed_training(train, home, "--items", catalogue, *options)
    report = json.loads(next(home.glob("models/*/report.json")).read_text())
    yield (
        TRAINING,
        "Users, items, pairs",
        ", ".join(f"{n:,}" for n in report["trained_on"].values()),
    )
    stages = report["seconds_by_stage"] | {"start and publishing": seconds - report["seconds"]}
    for stage, spent in stages.items():
        yield TRAINING, stage.capitalize(), f"{spent:.1f} s"
    yield TRAINING, "**In all**", f"{seconds:.0f} s"
    unread = report["seconds"] - report["seconds_by_stage"]["reading"]
    share = report["seconds_on_device"] / unread
    yield TRAINING, "On the chosen device, files aside", f"{share:.0%}"
    yield TRAINING, "Peak memory", f"{peak:,.0f} MB"
    yield (
        TRAINING,
        "Bundle",
        f"{sum(f.stat().st_size for f in home.glob('models/*/*')) / 1e6:,.0f} MB",
    )
    yield TRAINING, "Recall@20", evaluate(test, home)[0]
    print(report["settings"], file=sys.stderr)


def time_everything(name, options, folder):
    """Yields (table, measure, figure)."""
    home, (train, frame, test) = folder / "home", prepare(name, folder)
    yield from time_training(train, frame, test, home, options)
    model = read_bundle(next(home.glob("models/*")))
    seconds, _, _ = measure(*UCC, "export", "--out", folder / "lists.csv", "--home", home)
    yield SERVICE, "`ucc export`", f"{seconds:.1f} s"
    yield from time_service(home, model)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("inputs", nargs="*", default=["0.1", "yelp2018", "10"])
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--set", action="append", default=[], dest="settings")
    given = parser.parse_args()
    options = [f"--preset={given.preset}", *(f"--set={each}" for each in given.settings)]
    tables = defaultdict(lambda: defaultdict(dict))
    for name in given.inputs:
        with scratch() as folder:
            for title, label, figure in time_everything(name, options, folder):
                tables[title][label][name] = figure
                print(name, title, label, figure, sep=" | ", file=sys.stderr)
    for title, rows in tables.items():
        table(title, *given.inputs)
        for label, figures in rows.items():
            row(label, *(figures.get(name, "") for name in given.inputs))


if __name__ == "__main__":
    main()
