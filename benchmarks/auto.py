"""`ucc train FILE` with no options, beside tuned ALS and tuned item neighbours.

    python -m benchmarks.auto [--only ours|peers] [CASE]...

The peers are tuned on a split of the training part. On the two large sets, where that would take
long, they get the best of a few strong settings on the test file, which favours them.
"""

import argparse
import sys
from functools import cache, partial
from itertools import product

import numpy as np
import scipy.sparse as sp
from ucc_model.data.history import UNTYPED, History, merge

from benchmarks.common import (
    MOVIELENS,
    RETAIL,
    evaluate,
    matrices,
    read,
    row,
    save,
    score,
    scratch,
    split_file,
    table,
    timed_training,
)
from benchmarks.peers import NEIGHBOUR_MODELS, als, als_scores, neighbour_similarity
from ucc_model.bundle.files import list_bundles
from ucc_model.signals.neighbours import find_neighbours

ALS_LADDERS = [[16, 32, 64, 128, 256], [3, 10, 20, 30, 50, 100, 200], [1, 2, 3, 5, 10, 20, 40]]


def every_pair(path):
    """Low ratings too, as is usual when MovieLens stands in for implicit feedback."""
    h = read(path)
    return History(h.user_ids, h.item_ids, [UNTYPED], h.user, h.item, h.type * 0, h.first, h.first)


def thinned(history, share):
    return history.take(np.random.default_rng(0).random(len(history)) < share)


def top_items(history, count):
    return history.take(np.isin(history.item, np.argsort(-np.bincount(history.item))[:count]))


def at_random(history):
    return np.random.default_rng(1).random(len(history)) < 0.2


def by_time(history):
    """Each user's latest fifth."""
    ends, sizes = (
        np.array(history.offsets)[history.user + 1],
        np.bincount(history.user)[history.user],
    )
    return ends - np.arange(len(history)) <= sizes // 5


def yelp():
    return every_pair(split_file("yelp2018", "train"))


CASES = {
    "movielens-random": (lambda: every_pair(MOVIELENS), at_random),
    "movielens-time": (lambda: every_pair(MOVIELENS), by_time),
    "retail-random": (lambda: every_pair(RETAIL), at_random),
    "retail-time": (lambda: every_pair(RETAIL), by_time),
    "retail-thinned": (lambda: thinned(every_pair(RETAIL), 0.1), at_random),
    "movielens-top-items": (lambda: top_items(every_pair(MOVIELENS), 500), at_random),
    "yelp-few-items": (lambda: top_items(yelp(), 300), at_random),
    "yelp2018": None,
    "gowalla": None,
}


def files_of(name, folder):
    if CASES[name] is None:
        return split_file(name, "train"), split_file(name, "test")
    load, held_out = CASES[name]
    history = merge([load()])
    held = held_out(history)
    kept = history.take(~held)
    tested = history.take(held & np.isin(history.user, kept.user))
    return save(kept, folder / "train.csv"), save(tested, folder / "test.csv")


def als_recall(train, test, point):
    return score(als_scores(als(train, *point)), train, test).recall.value


def tune_als(train, test):
    """Factors, regularization and alpha, each in turn, until none moves."""
    recall = cache(partial(als_recall, train, test))
    best, before = (64, 30, 5), None
    while best != before:
        before = best
        for at, ladder in enumerate(ALS_LADDERS):
            near = ladder[max(0, ladder.index(best[at]) - 1) : ladder.index(best[at]) + 2]
            best = max(((*best[:at], value, *best[at + 1 :]) for value in near), key=recall)
    return best


def neighbour_recall(train, test, kind, count):
    if kind in NEIGHBOUR_MODELS:
        similar = neighbour_similarity(train, kind, count)
    else:
        found = find_neighbours(train, count)
        parts = found.weights.ravel(), found.rows.ravel(), np.arange(len(found.rows) + 1) * count
        similar = sp.csr_array(parts, shape=(train.shape[1],) * 2)
    return score(lambda users: (train[users] @ similar).toarray(), train, test).recall.value


def peers_on(name, train, test):
    sides, kinds = matrices(train, test), ["ours", *NEIGHBOUR_MODELS]
    if CASES[name] is None:
        by_als = max(als_recall(*sides, point) for point in [(256, 30, 20), (256, 100, 40)])
        return by_als, max(neighbour_recall(*sides, kind, 200) for kind in kinds)
    held = CASES[name][1](train)
    inner = matrices(train.take(~held), train.take(held))
    best = max(product(kinds, [5, 20, 50, 200]), key=lambda each: neighbour_recall(*inner, *each))
    return als_recall(*sides, tune_als(*inner)), neighbour_recall(*sides, *best)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--only", choices=["ours", "peers"])
    given = parser.parse_args()
    table("Data", "UCC", "Seconds", "ALS", "Item neighbours")
    for name in given.cases:
        ours, peers = ["", ""], ["", ""]
        with scratch() as folder:
            train, test = files_of(name, folder)
            if given.only != "peers":
                seconds, _ = timed_training(train, folder / "home")
                ours = [evaluate(test, folder / "home")[0], round(seconds)]
                print(name, list_bundles(folder / "home" / "models")[0].settings, file=sys.stderr)
            if given.only != "ours":
                peers = peers_on(name, read(train), read(test))
        row(name, *ours, *peers)


if __name__ == "__main__":
    main()
