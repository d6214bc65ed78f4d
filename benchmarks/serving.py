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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.agreement import agreements
from benchmarks.common import scratch, timed
from benchmarks.peers import CATEGORIES
from tests.harness import Server, eventually, ids, post_events, serve

ROUNDS, REQUESTS = 3, 15_000
JSON = {"Content-Type": "application/json"}
READS = "Requests a second: UCC, `implicit` (ratio)"
CROWDED = "The same, with 10,000 refreshed items"
AGREEMENT, SERVICE = "Agreement with brute force", "The service"


def wrk(server, requests, seconds=1):
    """Requests per second and p99 in ms."""
    with scratch() as folder:
        (folder / "requests").write_text("\n".join(requests))
        script = Path(__file__).with_name("requests.lua")
        options = ["-t1", "-c16", f"-d{seconds}s", "-s", script]
        output = subprocess.check_output(["wrk", *options, server.url, "--", folder / "requests"])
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
    """Random requests. Only the `active` fifth of the users ever gets events."""

    def __init__(self, model):
        self.rng, self.items = random.Random(0), model.item_ids
        users = self.rng.sample(model.user_ids, len(model.user_ids))
        self.active, self.users = users[: len(users) // 5], users[len(users) // 5 :]
        self._numbers = itertools.count()

    def reads(self):
        """By kind: our route, the peer's route, and what follows either."""
        rng = self.rng

        def user():
            return rng.choice(self.users)

        def excluding():
            return f"{user()}?exclude=" + "&exclude=".join(rng.sample(self.items, 5))

        def within():
            return f"{user()}?category={rng.randrange(CATEGORIES)}"

        def basket():
            return "\t" + json.dumps({"item_ids": rng.sample(self.items, 3)})

        return {
            "Plain": ("/recommend/", "/recommend/", user),
            "5 excluded": ("/recommend/", "/excluding/", excluding),
            f"A category of 1 in {CATEGORIES}": ("/recommend/", "/within/", within),
            "Basket of 3": ("/recommend", "/recommend", basket),
            "Similar items": ("/similar/", "/similar/", lambda: rng.choice(self.items)),
            "User with a fresh event": ("/recommend/", "/fresh/", lambda: rng.choice(self.active)),
        }

    def plain(self):
        return [f"/recommend/{user}" for user in self.rng.choices(self.users, k=REQUESTS)]

    def new_items(self, count):
        new = [
            {"item_id": f"new-{next(self._numbers)}", "user_ids": self.rng.sample(self.active, 3)}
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


def compare_reads(ours, peer, traffic):
    def load(server, route, rest):
        return lambda: wrk(server, [route + rest() for _ in range(REQUESTS)])

    for kind, (our_route, peer_route, rest) in traffic.reads().items():
        rate, other = side_by_side(load(ours, our_route, rest), load(peer, peer_route, rest))
        yield kind, f"{rate:,.0f}, {other:,.0f} ({rate / other:.1f})"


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
    runs = [send("DELETE", f"/users/{user}") for user in traffic.active[:5]]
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
            popular = ids(ours.http.get("/recommend/nobody"))
            events = [(user, traffic.rng.choice(popular)) for user in traffic.active]
            for first in range(0, len(events), 10_000):
                post_events(ours.http, *events[first : first + 10_000])
            settle(ours)
            yield from ((READS, *each) for each in compare_reads(ours, peer, traffic))
            rate, empty = side_by_side(
                lambda: wrk(ours, traffic.plain()), lambda: wrk(peer, ["/healthz"])
            )
            figure = f"{rate:,.0f}, {empty:,.0f} ({rate / empty:.0%})"
            yield READS, "Plain, beside an empty FastAPI route", figure
            yield SERVICE, "Resident memory after the reads", resident_mb(ours)
            found = agreements(home, traffic.users, traffic.active, traffic.items, traffic.rng)
            yield from ((AGREEMENT, kind, share) for kind, share in found.items())
            yield from ((SERVICE, *each) for each in time_refreshes(ours, traffic))
            yield from ((CROWDED, *each) for each in compare_reads(ours, peer, traffic))
        yield from ((SERVICE, *each) for each in time_other_writes(ours, traffic))
