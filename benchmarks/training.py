"""`--preset fast` from file to published bundle, beside ALS and, if given, a yardstick script.

python -m benchmarks.training [YARDSTICK.py]
"""

import os
import sys
import time

from benchmarks.common import (
    evaluate,
    matrices,
    measure,
    read,
    row,
    score,
    scratch,
    split_file,
    table,
    timed_training,
)
from benchmarks.peers import als, als_scores
from tests.harness import DATA
from trainer.fitter import ENVIRONMENT

RUNS = [
    ("yelp2018", []),
    ("yelp2018", ["stage=teacher", "validate=false"]),
    ("yelp2018", ["stage=teacher", "validate=false", "steps=20"]),
    ("gowalla", []),
]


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
    seconds, scores = time.perf_counter() - began, score(als_scores(model), train, test)
    row(
        "yelp2018",
        "ALS, 256 factors, fit only",
        scores.recall.value,
        scores.ndcg.value,
        scores.cold_recall,
        round(seconds),
        "",
    )

    for script in sys.argv[1:]:
        seconds, peak, output = measure(
            sys.executable, script, DATA / "yelp2018", env=os.environ | ENVIRONMENT
        )
        print(f"\n{script}: {seconds:.0f} s, {peak:.0f} MB\n{output}")


if __name__ == "__main__":
    main()
