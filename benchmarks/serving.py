"""Times every route, beside `implicit` behind plain FastAPI routes. `speed.py` runs this.

Each server has one worker, and wrk has 16 connections.
"""

import itertools
import json
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

from benchmarks.agreement import agreements
from benchmarks.common import scratch, timed
from benchmarks.peers import CATEGORIES
from tests.harness import KEY, Server, eventually, ids, post_events, serve

ROUNDS, REQUESTS, CONNECTIONS = 3, 15_000, 16
JSON = {"Content-Type": "application/json"}
QUIET = "Just after training: UCC, `implicit` (ratio)"
BUSY = "Everyone has a fresh event, and 10,000 items are placed"
AGREEMENT, SERVICE = "Agreement with brute force", "The service"


def wrk(server, requests, seconds=1, pause=0.0):
    """Requests per second and p99 in ms. Each connection waits about `pause` ms between two."""
    with scratch() as folder:
        (folder / "requests").write_text("\n".join(requests))
        script = Path(__file__).with_name("requests.lua")
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s", "-s", script]
        arguments = [folder / "requests", KEY, str(pause)]
        output = subprocess.check_output(["wrk", *options, server.url, "--", *arguments])
    rate, p99, failed = map(float, output.splitlines()[-1].split())
    assert not failed
    return rate, p99


def settle(server):
    eventually(lambda: "ucc_items_waiting 0.0" in server.http.get("/metrics").text, seconds=600)


def resident_mb(server):
    return f"{psutil.Process(server.process.pid).memory_info().rss / 1e6:.0f} MB"


def milliseconds(runs):
    return f"{statistics.median(runs) * 1000:.0f}, {max(runs) * 1000:.0f} ms"


class Traffic:
    """Random requests. Within a round, no user or item comes twice before all have come once."""

    def __init__(self, model):
        self.rng, self.users, self.items = random.Random(0), model.user_ids, model.item_ids
        self._numbers = itertools.count()

    def some(self, ids):
        return self.rng.sample(ids, min(len(ids), REQUESTS))

    def reads(self):
        """By kind: our route, the peer's route, and the endings that follow either."""
        rng, users, items = self.rng, self.some(self.users), self.some(self.items)
        excluding = [f"{u}?exclude=" + "&exclude=".join(rng.sample(items, 5)) for u in users]
        within = [f"{user}?category={rng.randrange(CATEGORIES)}" for user in users]
        baskets = ["\t" + json.dumps({"item_ids": rng.sample(items, 3)}) for _ in range(REQUESTS)]
        return {
            "A user": ("/recommend/", "/fresh/", users),
            "A user, 5 excluded": ("/recommend/", "/excluding/", excluding),
            f"A user, a category of 1 in {CATEGORIES}": ("/recommend/", "/within/", within),
            "Basket of 3": ("/recommend", "/recommend", baskets),
            "Similar": ("/similar/", "/similar/", items),
            "Together": ("/together/", "/similar/", items),
            "Buy again": ("/buy-again/", "/own/", users),
            "Trending, for a user": ("/trending?user_id=", "/recommend/", users),
            "New, for a user": ("/new?user_id=", "/recommend/", users),
        }

    def plain(self):
        return [f"/recommend/{user}" for user in self.some(self.users)]

    def mix(self):
        """Nine reads to one write."""
        reads = [f"/recommend/{user}" for user in self.rng.choices(self.users, k=3 * REQUESTS)]
        reads[::10] = ("/events\t" + self.events(1) for _ in reads[::10])
        return reads

    def new_items(self, count):
        new = [
            {"item_id": f"new-{next(self._numbers)}", "user_ids": self.rng.sample(self.users, 3)}
            for _ in range(count)
        ]
        return json.dumps({"items": new})

    def events(self, count):
        pairs = zip(
            *(self.rng.choices(ids, k=count) for ids in (self.users, self.items)), strict=True
        )
        return json.dumps({"events": [{"user_id": user, "item_id": item} for user, item in pairs]})


def side_by_side(*runs):
    """Each run's median rate. They take turns, as a shared machine's speed drifts."""
    rounds = [[run()[0] for run in runs] for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds, strict=True))


def ratio(rate, other):
    return f"{rate:,.0f}, {other:,.0f} ({rate / other:.1f})"


def give_fresh_events(ours, users, rng):
    popular = ids(ours.http.get("/recommend/nobody"))
    for first in range(0, len(users), 10_000):
        post_events(ours.http, *((user, rng.choice(popular)) for user in users[first:][:10_000]))
    settle(ours)


def quiet_reads(ours, peer, traffic):
    plain = traffic.plain()
    yield "Plain, the first time", ratio(wrk(ours, plain)[0], wrk(peer, plain)[0])
    wrk(ours, plain, 3)
    runs = (partial(wrk, *each) for each in [(ours, plain), (peer, plain), (peer, ["/healthz"])])
    rate, other, empty = side_by_side(*runs)
    yield "Plain", ratio(rate, other)
    yield "Plain, beside an empty FastAPI route", ratio(rate, empty)


def busy_reads(ours, peer, traffic):
    """Before each round, an edit makes the service forget the shortlists that it has kept."""
    give_fresh_events(ours, traffic.users, traffic.rng)
    rounds, numbers = defaultdict(list), itertools.count()
    for _ in range(ROUNDS):
        for kind, (our_route, peer_route, endings) in traffic.reads().items():
            edit = {"title": f"Edit {next(numbers)}"}
            ours.http.patch(f"/items/{traffic.items[0]}", json=edit).raise_for_status()
            asked = [our_route + each for each in endings]
            rate, other = wrk(ours, asked)[0], wrk(peer, [peer_route + each for each in endings])[0]
            rounds[kind].append((rate, other))
            if kind in ("A user", "Similar"):
                rounds[f"{kind}, asked again"].append(
                    (wrk(ours, asked[: int(0.9 * rate)])[0], other)
                )
    for kind, rates in rounds.items():
        yield kind, ratio(*map(statistics.median, zip(*rates, strict=True)))


def mixed_traffic(ours, traffic):
    top_rate, _ = wrk(ours, traffic.mix(), 3)
    settle(ours)
    rate, p99 = wrk(ours, traffic.mix(), 5, pause=1000 * CONNECTIONS / (top_rate / 2) - 1)
    yield "Nine reads to one write: top rate", f"{top_rate:,.0f} /s"
    yield "The same at half that: rate, p99", f"{rate:,.0f} /s, {p99:.1f} ms"


def time_refreshes(ours, traffic):
    """Leaves 10,000 refreshed items."""

    def refresh(body):
        ours.http.post("/items/cold-refresh", content=body, headers=JSON).raise_for_status()

    singles = [timed(refresh, traffic.new_items(1)) for _ in range(30)]
    yield "Refresh 1 item: median, slowest of 30", milliseconds(singles)
    yield "Refresh 1,000 items", f"{timed(refresh, traffic.new_items(1000)):.2f} s"

    settle(ours)
    body, plain = traffic.new_items(1000), traffic.plain()
    _, before = wrk(ours, plain, 2)
    with ThreadPoolExecutor(1) as pool:
        reads = pool.submit(wrk, ours, plain, 2)
        time.sleep(0.1)
        seconds = timed(refresh, body)
    yield "The same, with 2 s of full read load", f"{seconds:.2f} s"
    yield "Read p99 before that, and during it", f"{before:.1f}, {reads.result()[1]:.1f} ms"
    refresh(traffic.new_items(10_000 - 2030))
    settle(ours)


def time_other_writes(ours, traffic):
    http, rng = ours.http, traffic.rng

    def send(method, path, **body):
        return timed(lambda: http.request(method, path, headers=JSON, **body).raise_for_status())

    send("POST", "/items/cold-refresh", json={"items": [{"item_id": "late"}]})
    post_events(http, (traffic.users[0], "late"))
    placing = timed(eventually, lambda: http.get("/items/late").json()["recommendable"])
    yield "From an event to its item being placed", f"{placing:.2f} s"

    hidden = [{"item_id": item, "hidden": True} for item in rng.sample(traffic.items, 1000)]
    runs = [
        send("PATCH", f"/items/{each['item_id']}", json={"hidden": True}) for each in hidden[:30]
    ]
    yield "Hide 1 item: median, slowest of 30", milliseconds(runs)
    yield "Hide 1,000 items", f"{send('PATCH', '/items', json={'items': hidden}) * 1000:.0f} ms"
    runs = [send("DELETE", f"/users/{user}") for user in traffic.users[:5]]
    yield "Erase a user: median, slowest of 5", milliseconds(runs)
    settle(ours)

    runs = [send("POST", "/events", content=traffic.events(1)) for _ in range(30)]
    yield "1 event: median, slowest of 30", milliseconds(runs)
    for size in (1000, 10_000):
        bodies = [traffic.events(size) for _ in range(100_000 // size)]
        seconds = sum(send("POST", "/events", content=body) for body in bodies)
        yield f"Events in batches of {size:,}", f"{100_000 / seconds:,.0f} /s"


def time_service(home, model):
    """Yields (table, measure, figure)."""
    traffic, began = Traffic(model), time.perf_counter()
    with serve(home) as ours:
        yield SERVICE, "From `ucc serve` to ready", f"{time.perf_counter() - began:.1f} s"
        with Server(
            sys.executable, "-m", "benchmarks.peers", home / "models" / model.version
        ) as peer:
            yield from ((QUIET, *each) for each in quiet_reads(ours, peer, traffic))
            yield from ((SERVICE, *each) for each in time_refreshes(ours, traffic))
            yield from ((BUSY, *each) for each in busy_reads(ours, peer, traffic))
        yield SERVICE, "Resident memory after the reads", resident_mb(ours)
        found = agreements(home, traffic.users, traffic.items, traffic.rng)
        yield from ((AGREEMENT, kind, share) for kind, share in found.items())
        yield from ((SERVICE, *each) for each in mixed_traffic(ours, traffic))
        yield from ((SERVICE, *each) for each in time_other_writes(ours, traffic))
