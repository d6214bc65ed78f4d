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
    scratch,
    split_file,
    table,
    train_here,
)
from ucc_model.arrays import user_degrees
from ucc_model.data.popularity import GROUPS
from ucc_model.ranking.index import Index
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.pipeline import Pipeline
from ucc_trainer.tuning.search import FOR_SPARSE


def comparisons(outcome, train, test):
    model = outcome.model
    pipeline = Pipeline(model.liked, len(model.item_vectors), None, 0)
    chosen, tested = Settings(**model.data.manifest.settings), np.flatnonzero(user_degrees(test))

    def ranked(fitted, settings, boost=1):
        users, scorer = pipeline.to_serve(fitted, settings, queries=1)
        scorer = replace(scorer, index=Index(boost_cold(scorer.index.vectors, train, boost)))
        lists = scorer.candidates_for(users, model.liked, model.liked, tested).rows[:, :20]
        return score_top(lists, tested, train, test)

    yield "Its student", ranked(outcome.student, chosen)
    yield (
        "Its student, with neighbours but no order",
        ranked(outcome.student, Settings(**FOR_SPARSE)),
    )
    yield "Its student, by inner product alone", ranked(outcome.student, Settings())
    for boost in (*BOOSTS, 1.5):
        yield f"Its teacher, cold items x {boost}", ranked(outcome.teacher, chosen, boost)


def main():
    for name in sys.argv[1:] or ["yelp2018", "gowalla"]:
        files = split_file(name, "train"), split_file(name, "test")
        table(name, "Recall@20", "NDCG@20", "Cold")
        with scratch() as home:
            began = time.perf_counter()
            outcome = train_here(files[0], home, "best")
            minutes = (time.perf_counter() - began) / 60
            print(outcome.model.data.manifest.settings, file=sys.stderr)
            row(f"**`best`**, in {minutes:.1f} minutes", *evaluate(files[1], home))
        found = dict(comparisons(outcome, *matrices(*map(read, files))))
        student, teacher = found.pop("Its student"), found[f"Its teacher, cold items x {BOOSTS[0]}"]
        for label, scores in found.items():
            row(label, scores.recall.value, scores.ndcg.value, scores.cold_recall)
        table("Recall@20 in group", *map(str, range(1, GROUPS + 1)))
        row("Teacher", *teacher.recall_by_group)
        row("Student", *student.recall_by_group)


if __name__ == "__main__":
    main()
