"""Times filters, sorting given ids and audiences, with 400,000 items and 300,000 users.

    python -m benchmarks.filters [--home DIR]

`--home` keeps the trained model, or takes it from there.
"""

import argparse
import json
import random
import shutil
import statistics
import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import synthetic
from benchmarks.common import row, scratch, table, timed, timed_training
from benchmarks.peers import FILTERED_ITEMS, ranks_of
from benchmarks.serving import JSON, REQUESTS, side_by_side, wrk
from tests.harness import Server, ids, serve
from ucc_model.bundle.files import read_bundle

SCALE, KEPT_ROWS = 10.5, 0.25
"""A quarter of the rows, which shortens training and leaves as many users and items."""
SETTINGS = "--preset=fast", "--set=steps=15"


def train(folder, home):
    frame = synthetic.interactions(SCALE).sample(fraction=KEPT_ROWS, seed=0)
    frame.write_parquet(folder / "events.parquet")
    item_ids = sorted(map(str, frame["item_id"].unique()))
    items = pl.DataFrame({"item_id": item_ids, "price": ranks_of(item_ids)})
    items.write_csv(folder / "items.csv")
    timed_training(folder / "events.parquet", home, "--items", folder / "items.csv", *SETTINGS)


def check_lists(ours, model, bound, users):
    """Each must be full, and hold only what the filter keeps."""
    item_ids = model.data.catalogue.listed
    kept = {item_ids[at] for at in np.flatnonzero(ranks_of(item_ids) < bound)}
    for user in users:
        listed = ids(ours.http.get(f"/recommend/{user}?where=price<{bound}&include_seen=true"))
        assert len(set(listed)) == min(20, len(kept)) and set(listed) <= kept


def compare_filters(ours, peer, model, rng):
    def load(server, pattern):
        users = rng.choices(model.user_ids, k=REQUESTS)
        return lambda: wrk(server, [pattern.format(user) for user in users], seconds=3)

    table("Items that `where` keeps", "UCC, requests a second", "`implicit`", "Ratio")
    for bound in FILTERED_ITEMS:
        check_lists(ours, model, bound, rng.sample(model.user_ids, 100))
        rate, other = side_by_side(
            load(ours, f"/recommend/{{}}?where=price%3C{bound}"),
            load(peer, f"/cheaper/{{}}?price={bound}"),
        )
        row(f"{bound:,}", f"{rate:,.0f}", f"{other:,.0f}", f"{rate / other:.1f}")


def time_requests(ours, model, rng):
    def seconds(method, path, body=None):
        content = body and json.dumps(body)
        return timed(
            lambda: ours.http.request(
                method, path, content=content, headers=JSON
            ).raise_for_status()
        )

    def sorting():
        body = {"user_id": rng.choice(model.user_ids), "among": rng.sample(model.item_ids, 1000)}
        return seconds("POST", "/recommend", body)

    def repricing():
        items = [
            {"item_id": item, "attributes": {"price": rng.randrange(10**6)}}
            for item in rng.sample(model.item_ids, 100_000)
        ]
        return seconds("PATCH", "/items", {"items": items})

    def audience():
        return seconds("GET", f"/audience/{rng.choice(model.item_ids)}?k=1000")

    table("Over HTTP", "Median")
    for name, request, times in (
        ("Sort 1,000 ids", sorting, 100),
        ("An audience of 1,000", audience, 20),
        ("New prices for 100,000 items", repricing, 3),
    ):
        row(name, f"{statistics.median(request() for _ in range(times)) * 1000:,.1f} ms")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--home", type=Path)
    given, rng = parser.parse_args(), random.Random(0)
    with scratch() as folder:
        trained = given.home or folder / "trained"
        if not trained.exists():
            train(folder, trained)
        home = shutil.copytree(trained, folder / "home")
        model = read_bundle(bundle := next(home.glob("models/2*")))
        print(f"{len(model.user_ids):,} users and {len(model.item_ids):,} items")
        with serve(home) as ours:
            with Server(sys.executable, "-m", "benchmarks.peers", bundle) as peer:
                compare_filters(ours, peer, model, rng)
            time_requests(ours, model, rng)


if __name__ == "__main__":
    main()
