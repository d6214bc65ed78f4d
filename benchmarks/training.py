"""`--preset fast` from file to published bundle, beside ALS and, if given, a yardstick script.

python -m benchmarks.training [YARDSTICK.py]
"""

import os
import sys
import time

from rich.progress import Progress

from benchmarks.common import (
    evaluate,
    matrices,
    measure,
    read,
    row,
    score,
    score_vectors,
    scratch,
    split_file,
    table,
    timed_training,
)
from benchmarks.peers import als, als_scores
from tests.harness import DATA
from trainer.fitter import ENVIRONMENT, Fitter
from trainer.job import Job
from trainer.settings import Settings

RUNS = [
    ("yelp2018", []),
    ("yelp2018", ["stage=teacher", "validate=false"]),
    ("gowalla", []),
]


def show(run, seconds, scores):
    row(
        "yelp2018",
        run,
        scores.recall.value,
        scores.ndcg.value,
        scores.cold_recall,
        f"{seconds:.1f}",
        "",
    )


def main():
    table("Data", "Run", "Recall@20", "NDCG@20", "Cold", "Seconds", "Peak MB")
    for name, settings in RUNS:
        with scratch() as home:
            options = ["--preset=fast", *(f"--set={each}" for each in settings)]
            seconds, peak = timed_training(split_file(name, "train"), home, *options)
            scores = evaluate(split_file(name, "test"), home)
        row(name, " ".join(["fast", *settings]), *scores, round(seconds), round(peak))

    train, test = matrices(*(read(split_file("yelp2018", part)) for part in ("train", "test")))
    began = time.perf_counter()
    model = als(train, 256)
    show(
        "ALS, 256 factors: the fit alone",
        time.perf_counter() - began,
        score(als_scores(model), train, test),
    )
    with Fitter("auto", Progress(disable=True)) as fitter:
        assert fitter.hardware  # torch has loaded, as implicit had
        began = time.perf_counter()
        fitted = fitter.fit(Job(Settings(steps=18), 0, train, train), "")
        seconds = time.perf_counter() - began
    show(
        "Teacher, steps=18: the fit alone",
        seconds,
        score_vectors(fitted.users, fitted.items, train, test),
    )

    for script in sys.argv[1:]:
        seconds, peak, output = measure(
            sys.executable, script, DATA / "yelp2018", env=os.environ | ENVIRONMENT
        )
        print(f"\n{script}: {seconds:.0f} s, {peak:.0f} MB\n{output}")


if __name__ == "__main__":
    main()
