"""`--preset best` on the two public splits, beside its own teacher with cold items boosted.

python -m benchmarks.best [NAME]...
"""

import sys
import time
from dataclasses import replace

import numpy as np

from benchmarks.common import (
    BOOSTS,
    boost_cold,
    evaluate,
    matrices,
    read,
    row,
    score_top,
    score_vectors,
    scratch,
    split_file,
    table,
    train_here,
)
from model.arrays import user_degrees
from model.index import Index
from model.taste import lean_to_crowd, lean_to_recent


def ranked(model, fitted, boost, train, test, in_order=True):
    """Scores under the model's own ranking, with other vectors."""
    settings = model.data.manifest.settings
    half_life = settings["half_life"] * in_order
    users = lean_to_recent(fitted.users, fitted.items, model.liked, settings["recency"], half_life)
    users = lean_to_crowd(users, model.liked, settings["crowd"])
    items = boost_cold(fitted.items, train, boost)
    scorer = replace(model.scorer, index=Index(items), half_life=half_life)
    tested = np.flatnonzero(user_degrees(test))
    lists = scorer.candidates_for(users, model.liked, model.liked, tested).rows[:, :20]
    return score_top(lists, tested, train, test)


def main():
    table("Data", "Model", "Recall@20", "NDCG@20", "Cold")
    for name in sys.argv[1:] or ["yelp2018", "gowalla"]:
        files = split_file(name, "train"), split_file(name, "test")
        with scratch() as home:
            began = time.perf_counter()
            outcome = train_here(files[0], home, "best")
            row(
                name,
                f"**`best`**, {(time.perf_counter() - began) / 60:.1f} min",
                *evaluate(files[1], home),
            )
        train, test = matrices(*map(read, files))
        model, student = outcome.model, outcome.student
        others = {
            "Its student, ignoring the order of each line": ranked(
                model, student, 1, train, test, in_order=False
            ),
            "Its student, by inner product alone": score_vectors(
                student.users, student.items, train, test
            ),
            **{
                f"Its teacher, cold items x {boost}": ranked(
                    model, outcome.teacher, boost, train, test
                )
                for boost in BOOSTS
            },
        }
        for label, scores in others.items():
            row(name, label, scores.recall.value, scores.ndcg.value, scores.cold_recall)
        print(model.data.manifest.settings, file=sys.stderr)


if __name__ == "__main__":
    main()
