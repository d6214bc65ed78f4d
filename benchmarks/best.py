"""`--preset best` on the two public splits, with rows shuffled as for the published records.

python -m benchmarks.best [NAME]...
"""

import sys

from benchmarks.common import (
    evaluate,
    matrices,
    read,
    row,
    score_vectors,
    scratch,
    shuffled_split,
    split_file,
    table,
    timed_training,
)
from ucc_model.bundle.files import read_bundle


def main():
    table("Data", "Lists", "Recall@20", "NDCG@20", "Cold", "Minutes")
    for name in sys.argv[1:] or ["yelp2018", "gowalla"]:
        with scratch() as folder:
            file, test, home = (
                shuffled_split(name, folder),
                split_file(name, "test"),
                folder / "home",
            )
            seconds, _ = timed_training(file, home, "--preset=best")
            row(name, "**`best`**", *evaluate(test, home), f"{seconds / 60:.1f}")
            model = read_bundle(next(home.glob("models/*")))
            print(model.data.manifest.settings, file=sys.stderr)
            sides = matrices(read(file), read(test))
            alone = score_vectors(model.user_vectors, model.item_vectors, *sides)
        figures = alone.recall.value, alone.ndcg.value, alone.cold_recall
        row(name, "Its student alone", *figures, "")


if __name__ == "__main__":
    main()
