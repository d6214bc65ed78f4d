"""Training: `fast` and the default, the teacher's race with ALS, and ten nightly updates.

python -m benchmarks.training [presets] [race] [nights]
"""

import sys
import time

import numpy as np
import polars as pl
from rich.progress import Progress

from benchmarks.common import (
    evaluate,
    matrices,
    read,
    row,
    score,
    scratch,
    shuffled_split,
    split_file,
    table,
    timed_training,
)
from benchmarks.peers import LARGE_IALS, als, als_scores, ials
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.fitting.job import Job
from ucc_trainer.fitting.settings import Settings

SHORT_FIT = Settings(steps=11, rate=0.12)
"""Chosen on a split of Yelp2018's training file."""
NIGHTS, NIGHTLY_SHARE = 10, 0.01


def presets():
    table("Data", "Preset", "Recall@20", "NDCG@20", "Cold", "Seconds", "Peak MB")
    for name, preset in ("yelp2018", "fast"), ("yelp2018", "auto"), ("gowalla", "fast"):
        with scratch() as folder:
            file, home = shuffled_split(name, folder), folder / "home"
            seconds, peak = timed_training(file, home, f"--preset={preset}")
            scores = evaluate(split_file(name, "test"), home)
        row(name, f"`{preset}`", *scores, round(seconds), round(peak))


def race():
    train, test = matrices(*(read(split_file("yelp2018", part)) for part in ("train", "test")))

    def teacher():
        fitted = fitter.fit(Job(SHORT_FIT, 0, train, train), "")
        return lambda users: fitted.users[users] @ fitted.items.T

    runners = {
        "`implicit` ALS, 256 factors": lambda: als_scores(als(train, 256)),
        "`irspack` iALS, 256 factors": lambda: ials(train, **LARGE_IALS),
        f"Teacher, {SHORT_FIT.steps} steps": teacher,
    }
    table("The fit alone", "Seconds", "Recall@20")
    with Fitter("auto", Progress(disable=True)) as fitter:
        fitter.fit(Job(Settings(steps=1), 0, train[:999], train[:999]), "")  # all of torch loads
        for label, fit in runners.items():
            began = time.perf_counter()
            scores_of = fit()
            seconds = time.perf_counter() - began
            row(label, f"{seconds:.1f}", score(scores_of, train, test).recall.value)


def nights():
    """Each night's export has a hundredth more of Yelp2018's rows, and the last has them all."""
    table("Training", "Seconds", "Recall@20", "Cold")
    with scratch() as folder:
        rows, seconds = pl.read_csv(shuffled_split("yelp2018", folder)), []
        file, home = folder / "export.csv", folder / "home"
        for nights_left in range(NIGHTS, -1, -1):
            rows.head(round(len(rows) * (1 - NIGHTLY_SHARE * nights_left))).write_csv(file)
            seconds.append(timed_training(file, home, "--preset=fast")[0])
        recall, _, cold = evaluate(split_file("yelp2018", "test"), home)
    row("The first", round(seconds[0]), "", "")
    row(f"The next {NIGHTS}: median time, last scores", round(np.median(seconds[1:])), recall, cold)


if __name__ == "__main__":
    parts = {each.__name__: each for each in (presets, race, nights)}
    for part in sys.argv[1:] or parts:
        parts[part]()
