"""`ucc train FILE` with no options, beside two tuned ALS libraries and tuned item neighbours.

    python -m benchmarks.auto [--only ours|peers] [CASE]...

The peers are tuned on a split of the training part. On the two large sets, where that would take
long, they get the best of a few strong settings on the test file, which favours them.
"""

import argparse
import sys
from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
import scipy.sparse as sp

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
    shuffled_split,
    split_file,
    table,
    timed_training,
)
from benchmarks.peers import (
    LARGE_IALS,
    NEIGHBOUR_MODELS,
    als,
    als_scores,
    ials,
    neighbour_similarity,
    tune_ials,
)
from ucc_model.bundle.files import list_bundles
from ucc_model.data.cooccurrence import find_neighbours
from ucc_model.data.effects import UNTYPED
from ucc_model.data.events import merge

ALS_LADDERS = [[16, 32, 64, 128, 256], [3, 10, 20, 30, 50, 100, 200], [1, 2, 3, 5, 10, 20, 40]]


def every_pair(path):
    """Each pair's first event. Low ratings too, as is usual when MovieLens is taken as implicit."""
    events = read(path)
    firsts = events.take(np.sort(np.unique(events.pair_keys(), return_index=True)[1]))
    return replace(firsts, types=[UNTYPED], type=firsts.type * 0)


def thinned(events, share):
    return events.take(np.random.default_rng(0).random(len(events)) < share)


def top_items(events, count):
    return events.take(np.isin(events.item, np.argsort(-np.bincount(events.item))[:count]))


def at_random(events):
    return np.random.default_rng(1).random(len(events)) < 0.2


def by_time(events):
    """Each user's latest fifth. Equal times are taken in a random order."""
    ties = np.random.default_rng(0).random(len(events))
    order, sizes = np.lexsort((ties, events.time, events.user)), np.bincount(events.user)
    from_end = np.empty(len(events), int)
    from_end[order] = np.cumsum(sizes)[events.user[order]] - np.arange(len(events))
    return from_end <= sizes[events.user] // 5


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
        return shuffled_split(name, folder), split_file(name, "test")
    load, held_out = CASES[name]
    events = merge([load()])
    held = held_out(events)
    if held_out is at_random:  # it asks what a user took at any time, so the files get no times
        events = replace(events, time=events.time * 0)
    kept = events.take(~held)
    tested = events.take(held & np.isin(events.user, kept.user))
    return save(kept, folder / "train.csv"), save(tested, folder / "test.csv")


def als_recall(train, test, point):
    return score(als_scores(als(train, *point)), train, test).recall.value


def ials_recall(train, test, parameters):
    return score(ials(train, **parameters), train, test).recall.value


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
        return (
            by_als,
            ials_recall(*sides, LARGE_IALS),
            max(neighbour_recall(*sides, kind, 200) for kind in kinds),
        )
    held = CASES[name][1](train)
    inner = matrices(train.take(~held), train.take(held))
    best = max(product(kinds, [5, 20, 50, 200]), key=lambda each: neighbour_recall(*inner, *each))
    by_ials = ials_recall(*sides, tune_ials(*inner))
    return als_recall(*sides, tune_als(*inner)), by_ials, neighbour_recall(*sides, *best)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--only", choices=["ours", "peers"])
    given = parser.parse_args()
    table("Data", "UCC", "Seconds", "`implicit` ALS", "`irspack` iALS", "Item neighbours")
    for name in given.cases:
        ours, peers = ["", ""], ["", "", ""]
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
