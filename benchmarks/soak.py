"""Memory under a mixed load of reads, events, refreshes, hides and model swaps.

    python -m benchmarks.soak [MINUTES]

Ids come from fixed pools, because a catalogue or history that grows needs more memory by right.
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.common import row, scratch, table
from benchmarks.serving import resident_mb
from tests.harness import QUICK, ids, post_events, refresh, serve, ucc
from ucc.commands.sample import CUSTOMERS, write_sample
from ucc_service.home import Home
from ucc_service.releases import promotion
from ucc_service.store.store import Store

USERS = [f"customer-{number}" for number in range(1, CUSTOMERS + 1)]


def mixed_load(server, until, seed):
    rng, requests = random.Random(seed), 0
    with server.client() as http:
        while time.monotonic() < until:
            user, new = rng.randrange(CUSTOMERS), f"new-{rng.randrange(200)}"
            listed = ids(http.get(f"/recommend/{USERS[user]}"))
            ids(http.get(f"/similar/{listed[0]}?category=Tea"))
            ids(http.post("/recommend", json={"item_ids": listed[:3]}))
            ids(http.get(f"/recommend/visitor-{rng.random()}"))
            post_events(http, (USERS[user], f"new-{user % 200}"), type="view")
            refresh(http, new, title="Teapot", reach=rng.randrange(1, 50))
            http.patch(f"/items/{new}", json={"hidden": rng.random() < 0.5}).raise_for_status()
            requests += 7
            time.sleep(0.02)
    return requests


def main(minutes=10):
    with scratch() as folder:
        home, (orders, items) = Home(folder / "home"), write_sample(folder)
        for _ in range(2):
            ucc("train", orders, "--items", items, *QUICK, "--home", home.root)
        with serve(home.root) as server, Store(home) as store, ThreadPoolExecutor(1) as pool:
            load = pool.submit(mixed_load, server, time.monotonic() + 60 * minutes, 0)
            table("Minute", "Resident")
            for minute in range(1, minutes + 1):
                promotion.rollback(home, store)
                time.sleep(30)
                promotion.promote(home, store, None)
                time.sleep(30)
                row(minute, resident_mb(server))
            print(f"\n{load.result():,} requests, none failed.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
