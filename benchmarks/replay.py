"""Replays real logs in time order through the running service, beside the simple lists.

    python -m benchmarks.replay [NAME]... [--earlier] [--preset NAME]

UCC is trained with no options on the visits before a log's last days. Those days are then sent
as events, with no retraining, and lists are asked for just before 1,500 of their visits.
"""

import argparse
import json
import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from benchmarks.common import row, scratch, table, timed_training
from benchmarks.peers import als
from tests.harness import DATA, ids, serve, write_csv
from ucc_model.arrays import edge_matrix
from ucc_model.data.cooccurrence import find_neighbours
from ucc_model.data.ids import Vocabulary

DAYS = {"retail": 28, "grocery": 14, "news": 1, "films": 14}
DAY, GAP, QUESTIONS = 86_400, 1800, 1500
HALF_LIVES = 30, 200, 1500, 10_000
MEASURES = "Start", "Basket", "Repeats", "Young"


class Visit(NamedTuple):
    user: str
    items: list[str]
    time: int


def load(name, earlier=False):
    """The visits to train on, those to replay, and the titles. `earlier` goes one window back."""
    log = pl.read_parquet(DATA / "replay" / f"{name}.parquet")
    log = log.sort("user", "time", maintain_order=True)
    begins = (pl.col("user") != pl.col("user").shift()) | (pl.col("time").diff() > GAP)
    grouped = log.group_by(visit=begins.fill_null(True).cum_sum(), maintain_order=True).agg(
        pl.col("user").first(), pl.col("item").unique(maintain_order=True), pl.col("time").max()
    )
    visits = list(map(Visit._make, grouped.drop("visit").sort("time", maintain_order=True).rows()))
    end = visits[-1].time + 1 - earlier * DAYS[name] * DAY
    cut = end - DAYS[name] * DAY
    titles = dict(pl.read_parquet(DATA / "replay" / f"{name}.items.parquet").iter_rows())
    before = [visit for visit in visits if visit.time < cut]
    return before, [visit for visit in visits if cut <= visit.time < end], titles


def sampled(window):
    """The places in the window of the visits to ask about."""
    return set(np.random.default_rng(0).permutation(len(window))[:QUESTIONS].tolist())


def train(before, titles, folder, *options):
    """Returns the home, and the seconds that training took."""
    rows = ((visit.user, item, visit.time) for visit in before for item in visit.items)
    events = write_csv(folder / "events.csv", "user_id,item_id,timestamp", rows)
    known = sorted({item for visit in before for item in visit.items})
    items = write_csv(folder / "items.csv", "item_id,title", ((i, titles.get(i)) for i in known))
    seconds, _ = timed_training(events, folder / "home", "--items", items, *options)
    return folder / "home", seconds


class Service:
    """Sends the visits in batches, just before the next list is asked for."""

    def __init__(self, http, before, titles):
        self._http, self._titles, self._unsent = http, titles, []
        self._known = {item for visit in before for item in visit.items}

    def add(self, visit):
        self._unsent.append(visit)

    def send(self):
        events = [
            {"user_id": visit.user, "item_id": item, "timestamp": visit.time}
            for visit in self._unsent
            for item in visit.items
        ]
        if new := sorted({event["item_id"] for event in events} - self._known):
            items = [{"item_id": item, "title": self._titles.get(item)} for item in new]
            self._http.post("/items/cold-refresh", json={"items": items}).raise_for_status()
        if events:
            self._http.post("/events", json={"events": events}).raise_for_status()
        self._known.update(new)
        self._unsent.clear()

    def lists(self, user, basket, include_seen):
        self.send()
        body = {"user_id": user, "item_ids": basket, "include_seen": include_seen}
        return {"UCC": ids(self._http.post("/recommend", json=body))}


class SimpleLists:
    """Each follows the live events too, as far as it can without fitting again."""

    def __init__(self, before, window):
        self._items = Vocabulary(sorted({i for visit in before + window for i in visit.items}))
        self._counts = np.zeros((len(HALF_LIVES), len(self._items)))
        self._counted_at, self._tick = np.zeros(len(self._items)), 0
        self._pasts = defaultdict(list)
        for visit in before:
            self.add(visit)
        likes = [[item for items, _ in past for item in items] for past in self._pasts.values()]
        owners = np.repeat(np.arange(len(likes)), list(map(len, likes)))
        edges = edge_matrix(owners, np.concatenate(likes), (len(likes), len(self._items)))
        self._als, self._neighbours = als(edges, 64, 30, 10, 10), find_neighbours(edges, 100)

    def add(self, visit):
        rows = self._items.find(visit.items)
        self._counts[:, rows] = self._decayed(rows) + 1
        self._counted_at[rows], self._tick = self._tick, self._tick + 1
        self._pasts[visit.user].append((rows, visit.time))
        self._now = visit.time

    def lists(self, user, basket, include_seen):
        trends = self._decayed(slice(None))
        past = [*self._pasts.get(user, ()), (self._items.find(basket), self._now)]
        had = np.array([item for items, _ in past for item in items], int)
        days = np.array([(self._now - time) / DAY for items, time in past for _ in items])
        size, own = len(self._items), np.unique(had)
        weights = self._neighbours.weights[had] * (0.5 ** (days / 90) + 0.02)[:, None]
        liked = sp.csr_matrix((np.ones(len(own), "f"), own, [0, len(own)]), (1, size))
        scores = {
            **{f"Trending {visits}": trends[at] for at, visits in enumerate(HALF_LIVES)},
            "ALS": self._als.item_factors @ self._als.recalculate_user(0, liked),
            "Neighbours": np.bincount(self._neighbours.rows[had].ravel(), weights.ravel(), size),
            "Own items": np.bincount(had, 0.5 ** (days / 30) + 0.1, size),
        }
        barred = np.where(self._counts[0] > 0, 1e-9 * trends[2], -np.inf)
        barred[past[-1][0] if include_seen else own] = -np.inf
        return {
            name: [self._items.ids[at] for at in np.argpartition(-(each + barred), 20)[:20]]
            for name, each in scores.items()
        }

    def _decayed(self, rows):
        ages = self._tick - self._counted_at[rows]
        return self._counts[:, rows] * 0.5 ** (ages / np.array(HALF_LIVES)[:, None])


def replay(before, window, methods):
    """By measure and list, the mean Recall@20."""
    had, recalls = defaultdict(set), defaultdict(lambda: defaultdict(list))
    for visit in before:
        had[visit.user].update(visit.items)
    trained, asked = set().union(*had.values()), sampled(window)

    def ask(user, basket, include_seen, **wanted_by_measure):
        for method in methods if any(wanted_by_measure.values()) else ():
            for name, listed in method.lists(user, basket, include_seen).items():
                for measure, wanted in wanted_by_measure.items():
                    if wanted:
                        recalls[measure][name].append(len(wanted & set(listed)) / len(wanted))

    for at, visit in enumerate(window):
        if at in asked:
            new, half = set(visit.items) - had[visit.user], len(visit.items) // 2
            ask(visit.user, [], False, Start=new, Young=new - trained)
            ask(visit.user, [], True, Repeats=set(visit.items))
            if half:
                ask(visit.user, visit.items[:half], False, Basket=new & set(visit.items[half:]))
        had[visit.user].update(visit.items)
        for method in methods:
            method.add(visit)
    return {
        measure: {name: float(np.mean(each)) for name, each in recalls[measure].items()}
        for measure in MEASURES
    }


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(DAYS))
    parser.add_argument("--earlier", action="store_true", help="the window before, to tune on")
    parser.add_argument("--preset", default="auto")
    given = parser.parse_args()
    peers, claims = ["ALS", "Neighbours", "Own items"], []
    table("Log", "Recall@20", "UCC", "Trending", *peers)
    for name in given.names:
        before, window, titles = load(name, given.earlier)
        with scratch() as folder:
            _, with_fast = train(before, titles, folder, "--preset=fast")
        with scratch() as folder:
            home, seconds = train(before, titles, folder, f"--preset={given.preset}")
            report = json.loads(next(home.glob("models/*/report.json")).read_text())
            print(name, report["seconds_by_stage"], report["settings"], file=sys.stderr)
            with serve(home) as server:
                methods = Service(server.http, before, titles), SimpleLists(before, window)
                found = replay(before, window, methods)
        for measure, by_list in found.items():
            trending = max(by_list[f"Trending {visits}"] for visits in HALF_LIVES)
            row(name, measure, by_list["UCC"], trending, *(by_list[peer] for peer in peers))
        claimed, got = report["scores"]["served"]["recall"]["value"], found["Start"]["UCC"]
        times = round(seconds), round(with_fast)
        claims.append((name, claimed, got, f"{claimed / got - 1:+.0%}", *times))
    table("Log", "The report's figure", "The next window", "Difference", "Seconds", "With `fast`")
    for claim in claims:
        row(*claim)


if __name__ == "__main__":
    main()
