"""What one user or one request costs everyone else, and what ten million live events cost.

    python -m benchmarks.stalls [requests] [backlog]

Other readers send 200 requests a second on a fixed timetable. A reply's latency counts from when
its request was due, so one long pause delays many of them, as it would in a shop.
"""

import http.client
import json
import multiprocessing
import random
import shutil
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil

from benchmarks.common import measure, row, scratch, split_file, table
from benchmarks.serving import JSON, settle
from tests.harness import UCC, serve, ucc
from ucc_service.home import Home
from ucc_service.store.records import NewEvent
from ucc_service.store.store import Store

USERS, ITEMS = 31_668, 38_048  # Yelp2018's ids are the numbers below these
READS_A_SECOND = 200
SHORTEST_WATCH = 1.0
BACKLOG = 10_000_000
rng = random.Random(0)


def some(count, among):
    return [str(number) for number in rng.sample(range(among), count)]


def bots_requests():
    """In turn. By name: a function that gives the method, the path and the body."""
    bots_items = some(20_000, ITEMS)

    def bots_events():
        now = time.time()
        events = [
            {"user_id": "bot", "item_id": rng.choice(bots_items), "timestamp": now - rng.random()}
            for _ in range(50_000)
        ]
        return "POST", "/events", {"events": events}

    return {
        "Nothing": lambda: ("GET", "/healthz", None),
        "A bot's first 50,000 events over 20,000 items": bots_events,
        "Its next 50,000": bots_events,
        "Its list": lambda: ("GET", "/recommend/bot", None),
        "Its page on the dashboard": lambda: ("GET", "/dashboard/users/user?id=bot", None),
        "All that is stored about it": lambda: ("GET", "/users/bot", None),
        "A refresh with no body": lambda: ("POST", "/items/cold-refresh", None),
        "Its merge into a user": lambda: ("POST", "/users/merge", {"from": "bot", "into": "1"}),
        "That user's erasure": lambda: ("DELETE", "/users/1", None),
    }


def long_lists():
    """In turn as well: the longest lists that need no key, once every item has attributes."""
    names = [f"a{number}" for number in range(9)]

    def describe():
        values = ({name: str(rng.randrange(5000)) for name in names} for _ in range(ITEMS))
        items = [
            {"item_id": str(n), "attributes": {"item_group_id": str(n // 3), **each}}
            for n, each in enumerate(values)
        ]
        return "PATCH", "/items", {"items": items}

    rules = {
        "boost": [f"a5={number}:1.5" for number in range(20)],
        "bury": [f"a6={number}" for number in range(20)],
        "where": [f"a7!={number}" for number in range(20)],
    }
    detailed = {"user_id": "1", "k": 1000, "fields": [*names, "title"], "explain": True, **rules}
    capped = detailed | {"k": 500, "max_per": [f"{name}:1" for name in names[:3]]}
    return {
        "Ten attributes for every item": describe,
        "`k` of 10,000, with variants": lambda: ("GET", "/recommend/1?k=10000", None),
        "`k` of 1,000, with 60 rules, fields and reasons": lambda: ("POST", "/recommend", detailed),
        "The same with 3 caps, and `k` of 500": lambda: ("POST", "/recommend", capped),
    }


def heavy_requests():
    """The same for single requests, each as large as the limits allow."""

    def full_events():
        details = {"type": "purchase", "quantity": 2, "value": 9.5, "list_id": "x" * 40}
        events = [
            {"user_id": f"u{n % 9973}", "item_id": str(n % ITEMS), "order_id": str(n), **details}
            for n in range(50_000)
        ]
        return "POST", "/events", {"events": events}

    def refresh(evidence):
        items = [{"item_id": f"new-{rng.random()}", **evidence()} for _ in range(10_000)]
        return "POST", "/items/cold-refresh", {"items": items}

    def patches(count, fields):
        return "PATCH", "/items", {"items": [{"item_id": str(n), **fields()} for n in range(count)]}

    described = {"title": "A title of some length " * 3, "categories": ["a", "b"], "hidden": False}

    def priced():
        return {"attributes": {name: rng.randrange(10**6) for name in "abcd"}}

    longest = {"k": 10_000, "item_ids": some(10_000, ITEMS), "exclude": some(10_000, ITEMS)}
    return {
        "1 MiB of unknown fields": lambda: ("POST", "/recommend", dict.fromkeys(range(60_000), 0)),
        "A URL of 60 KB": lambda: ("GET", "/recommend/1?" + "exclude=1&" * 6000, None),
        "`k`, basket and `exclude` of 10,000": lambda: ("POST", "/recommend", longest),
        "50,000 events with all fields": full_events,
        "A `PATCH` of 100,000 items": lambda: patches(100_000, lambda: described),
        "The same with 4 attributes each": lambda: patches(100_000, priced),
        "A `PATCH` of 1,000 vectors of 1,000": lambda: patches(
            1000, lambda: {"vector": [round(rng.random(), 3) for _ in range(1000)]}
        ),
        "A refresh of 10,000 items, 5 users each": lambda: refresh(
            lambda: {"user_ids": some(5, USERS)}
        ),
        "The same with 40 similar items each": lambda: refresh(
            lambda: {"similar_to": some(40, ITEMS)}
        ),
        "With 100 each, which is refused": lambda: refresh(
            lambda: {"similar_to": some(100, ITEMS)}
        ),
    }


def read_on_time(port, worker_pid, stop, results):
    """In a process of its own, so that the sender's work cannot delay it."""
    connection, worker = http.client.HTTPConnection("127.0.0.1", port), psutil.Process(worker_pid)
    latencies, peak, began = [], 0, time.perf_counter()
    while (due := began + len(latencies) / READS_A_SECOND) < stop.value:
        time.sleep(max(0, due - time.perf_counter()))
        connection.request("GET", f"/recommend/{len(latencies) % USERS}")
        reply = connection.getresponse()
        assert reply.read() and reply.status == 200
        latencies.append(time.perf_counter() - due)
        peak = max(peak, worker.memory_info().rss)
    results.put((np.percentile(latencies, 99), max(latencies), peak))


@contextmanager
def other_readers(server):
    """Gives a list, which gets their p99 and slowest latency and the worker's peak memory."""
    stop = multiprocessing.Value("d", time.perf_counter() + 900)
    results, found = multiprocessing.Queue(), []
    readers = multiprocessing.Process(
        target=read_on_time, args=(server.port, server.process.pid, stop, results)
    )
    readers.start()
    earliest_end = time.perf_counter() + SHORTEST_WATCH
    time.sleep(0.1)
    try:
        yield found
    finally:
        stop.value = max(time.perf_counter(), earliest_end)
        found += results.get(timeout=900)
        readers.join()


def resident(server):
    return psutil.Process(server.process.pid).memory_info().rss


def time_requests(home):
    table(
        "In flight, with the placements that follow",
        "Status",
        "Seconds",
        "Others' p99, ms",
        "Slowest, ms",
        "Growth, MB",
    )
    # A new worker has no freed memory to use again.
    singles = ({name: make} for name, make in heavy_requests().items())
    for requests in [bots_requests(), long_lists(), *singles]:
        with scratch() as folder, serve(shutil.copytree(home, folder / "home")) as server:
            for name, make in requests.items():
                row(name, *time_request(server, *make()))


def time_request(server, method, path, body):
    content, before = body and json.dumps(body, separators=(",", ":")), resident(server)
    with other_readers(server) as found:
        reply = server.http.request(method, path, content=content, headers=JSON)
        settle(server)
    p99, slowest, peak = found
    return (
        reply.status_code,
        f"{reply.elapsed.total_seconds():.1f}",
        *(f"{seconds * 1e3:.0f}" for seconds in (p99, slowest)),
        f"{max(0, peak - before) / 1e6:.0f}",
    )


def started(home):
    """Seconds until it answers, and its resident bytes then."""
    began = time.perf_counter()
    with serve(home) as server:
        server.http.get("/recommend/1").raise_for_status()
        return time.perf_counter() - began, resident(server)


def time_backlog(home):
    _, before = started(home)
    numbers, batch = np.random.default_rng(0), 50_000
    with Store(Home(home)) as store:
        for first in range(0, BACKLOG, batch):
            # Neighbouring users in one batch, or filling the index would take most of an hour.
            users = np.sort(numbers.integers(0, 1500, batch)) + first // batch * 1500
            pairs = zip(users.tolist(), numbers.integers(0, ITEMS, batch).tolist(), strict=True)
            with store.writing() as writer:
                writer.add_events([NewEvent(str(user), str(item), "view") for user, item in pairs])
    seconds, after = started(home)
    saving, peak, _ = measure(*UCC, "backup", home.parent / "backup.tar", "--home", home)
    table(f"After {BACKLOG:,} events by 300,000 users, with no retraining", "")
    row("A worker's memory for each event", f"{(after - before) / BACKLOG:.0f} bytes")
    row("From `ucc serve` to ready", f"{seconds:.1f} s")
    row("Backup", f"{saving:.0f} s, {peak:.0f} MB")


def main(parts):
    with scratch() as folder:
        quick = ["--preset=fast", "--set=steps=20", "--set=validate=false"]
        ucc("train", split_file("yelp2018", "train"), *quick, "--home", folder / "trained")
        for name, run in {"requests": time_requests, "backlog": time_backlog}.items():
            if name in parts or not parts:
                run(shutil.copytree(folder / "trained", folder / name))


if __name__ == "__main__":
    main(sys.argv[1:])
