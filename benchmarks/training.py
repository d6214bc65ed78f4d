"""`--preset fast` from file to published bundle, beside a yardstick script if one is given.

python -m benchmarks.training [YARDSTICK.py]
"""

import os
import sys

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
from tests.harness import DATA
from ucc_trainer.fitting.fitter import ENVIRONMENT

RUNS = [
    ("yelp2018", []),
    ("gowalla", []),
]


def main():
    table("Data", "Run", "Recall@20", "NDCG@20", "Cold", "Seconds", "Peak MB")
    for name, settings in RUNS:
        with scratch() as home:
            options = ["--preset=fast", *(f"--set={each}" for each in settings)]
            seconds, peak = timed_training(shuffled_split(name, home), home / "home", *options)
            scores = evaluate(split_file(name, "test"), home / "home")
        row(name, " ".join(["fast", *settings]), *scores, round(seconds), round(peak))

    for script in sys.argv[1:]:
        seconds, peak, output = measure(
            sys.executable, script, DATA / "yelp2018", env=os.environ | ENVIRONMENT
        )
        print(f"\n{script}: {seconds:.0f} s, {peak:.0f} MB\n{output}")


if __name__ == "__main__":
    main()
