"""Replays shops' logs as `replay.py` does, and asks for `/together` and `/buy-again`.

    python -m benchmarks.placements [NAME]... [--earlier] [--preset NAME]

The simple lists beside them follow the live events too.
"""

import argparse
from collections import Counter, defaultdict
from urllib.parse import quote

import numpy as np

from benchmarks.common import row, scratch, table
from benchmarks.replay import DAY, Service, load, sampled, train
from tests.harness import ids, serve

HALF_LIVES = 7, 30, 90, 365
"""In days. The user's own items are counted at each, and the best one is reported."""


class Counts:
    """Plain co-occurrence in visits, and each user's most frequent recent items."""

    def __init__(self, visits):
        self._baskets, self._pasts = defaultdict(list), defaultdict(list)
        for visit in visits:
            self.add(visit)

    def add(self, visit):
        self._pasts[visit.user].append(visit)
        for item in visit.items:
            self._baskets[item].append(visit.items)

    def together(self, item):
        counts = Counter()
        for basket in self._baskets[item]:
            counts.update(basket)
        del counts[item]
        return _top(counts)

    def again(self, user, now, half_life):
        counts = Counter()
        for visit in self._pasts[user]:
            weight = 0.5 ** ((now - visit.time) / DAY / half_life)
            counts.update(dict.fromkeys(visit.items, weight))
        return _top(counts)


def _top(counts):
    return [item for item, _ in counts.most_common(20)]


def replay(http, before, window, titles):
    """By list, each question's Recall@20."""
    service, counts = Service(http, before, titles), Counts(before)
    recalls, asked, rng = defaultdict(list), sampled(window), np.random.default_rng(0)

    def judge(name, listed, wanted):
        recalls[name].append(len(set(wanted) & set(listed)) / len(wanted))

    def listed(route, id_):
        reply = http.get(f"/{route}/{quote(id_, safe='')}")
        return [] if reply.status_code == 404 else ids(reply)

    for at, visit in enumerate(window):
        if at in asked:
            service.send()
            if len(visit.items) > 1:
                given = visit.items[rng.integers(len(visit.items))]
                others = set(visit.items) - {given}
                judge("together", listed("together", given), others)
                judge("counts", counts.together(given), others)
            judge("buy-again", listed("buy-again", visit.user), visit.items)
            for days in HALF_LIVES:
                judge(days, counts.again(visit.user, visit.time, days), visit.items)
        service.add(visit)
        counts.add(visit)
    return recalls


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=["retail", "grocery"])
    parser.add_argument("--earlier", action="store_true", help="the window before, to tune on")
    parser.add_argument("--preset", default="auto")
    given = parser.parse_args()
    table("Log", "List", "Recall@20", "The simple list", "Ahead by", "Its standard error")
    for name in given.names:
        before, window, titles = load(name, given.earlier)
        with scratch() as folder:
            home, _ = train(before, titles, folder, f"--preset={given.preset}")
            with serve(home) as server:
                recalls = replay(server.http, before, window, titles)
        best_days = max(HALF_LIVES, key=lambda days: np.mean(recalls[days]))
        for route, simple in (("together", "counts"), ("buy-again", best_days)):
            ours, theirs = np.array(recalls[route]), np.array(recalls[simple])
            error = np.std(ours - theirs) / len(ours) ** 0.5 / theirs.mean()
            ahead = ours.mean() / theirs.mean() - 1
            row(name, f"`/{route}`", ours.mean(), theirs.mean(), f"{ahead:+.1%}", f"{error:.1%}")


if __name__ == "__main__":
    main()
