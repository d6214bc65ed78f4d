"""Every route beside `implicit` behind plain FastAPI routes: one worker each, wrk, 16 connections.

python -m benchmarks.serving [FILE] [--set KEY=VALUE]...
"""

import argparse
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

from benchmarks.common import read, row, scratch, split_file, table
from benchmarks.peers import CATEGORIES
from model.bundle import list_bundles
from tests.harness import Server, eventually, ids, post_events, serve, ucc, write_csv

SECONDS = 3
JSON = {"Content-Type": "application/json"}


def wrk(server, requests, seconds=SECONDS):
    """Requests per second and p99 in ms."""
    with scratch() as folder:
        (folder / "requests").write_text("\n".join(requests))
        script = Path(__file__).with_name("requests.lua")
        command = [
            "wrk",
            "-t1",
            "-c16",
            f"-d{seconds}s",
            "-s",
            script,
            server.url,
            "--",
            folder / "requests",
        ]
        rate, p99, failed = map(float, subprocess.check_output(command).splitlines()[-1].split())
    assert not failed
    return rate, p99


def timed(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def settle(server):
    eventually(lambda: "ucc_items_waiting 0.0" in server.http.get("/metrics").text)


def resident_mb(server):
    return f"{psutil.Process(server.process.pid).memory_info().rss / 1e6:.0f} MB"


def compare_reads(ours, peer, users, items, rng):
    def show(name, requests, our_route="/recommend/", peer_route="/recommend/"):
        (rate, p99), (peer_rate, peer_p99) = (
            wrk(server, [route + each for each in requests])
            for server, route in ((ours, our_route), (peer, peer_route))
        )
        row(
            name,
            f"{rate:,.0f}",
            f"{p99:.1f}",
            f"{peer_rate:,.0f}",
            f"{peer_p99:.1f}",
            f"{rate / peer_rate:.1f}",
        )

    table("Request", "UCC /s", "p99 ms", "implicit /s", "p99 ms", "Ratio")
    show("Plain", users)
    show(
        "5 excluded",
        [f"{user}?exclude=" + "&exclude=".join(rng.sample(items, 5)) for user in users],
        peer_route="/excluding/",
    )
    show(
        f"A category of 1 in {CATEGORIES}",
        [f"{user}?category={rng.randrange(CATEGORIES)}" for user in users],
        peer_route="/within/",
    )
    show(
        "Basket of 3",
        ["\t" + json.dumps({"item_ids": rng.sample(items, 3)}) for _ in users],
        "/recommend",
        "/recommend",
    )
    show("Similar items", items, "/similar/", "/similar/")
    active = rng.sample(users, min(2000, len(users)))
    popular = ids(ours.http.get("/recommend/nobody"))
    post_events(ours.http, *((user, rng.choice(popular)) for user in active))
    settle(ours)
    show("User with a fresh event", active, peer_route="/fresh/")
    rate, p99 = wrk(peer, ["/healthz"])
    row("An empty FastAPI route", "", "", f"{rate:,.0f}", f"{p99:.1f}", "")


def time_writes(ours, users, items, rng):
    numbers, plain = itertools.count(), [f"/recommend/{user}" for user in users]

    def new_items(count):
        new = [
            {"item_id": f"new-{next(numbers)}", "user_ids": rng.sample(users, 3)}
            for _ in range(count)
        ]
        return json.dumps({"items": new})

    def refresh(body):
        ours.http.post("/items/cold-refresh", content=body, headers=JSON).raise_for_status()

    row("Memory after those reads", resident_mb(ours))
    singles = [timed(refresh, new_items(1)) for _ in range(30)]
    row(
        "Refresh 1 item: median, slowest of 30",
        f"{statistics.median(singles) * 1000:.0f} ms, {max(singles) * 1000:.0f} ms",
    )
    row("Refresh 1,000 items", f"{timed(refresh, new_items(1000)):.2f} s")

    def under_load():
        settle(ours)
        body, (_, before) = new_items(1000), wrk(ours, plain, 2)
        with ThreadPoolExecutor(1) as pool:
            reads = pool.submit(wrk, ours, plain, 2)
            time.sleep(0.1)
            seconds = timed(refresh, body)
        return seconds, before, reads.result()[1]

    seconds, before, during = map(
        statistics.median, zip(*(under_load() for _ in range(3)), strict=True)
    )
    row("The same under full read load, median of 3", f"{seconds:.2f} s")
    row("Read p99 just before that, and during it", f"{before:.1f} ms, {during:.1f} ms")

    refresh(new_items(6000))
    settle(ours)
    rate, p99 = wrk(ours, plain)
    row("Plain reads with 10,000 refreshed items", f"{rate:,.0f} /s, p99 {p99:.1f} ms")

    ours.http.post("/items/cold-refresh", json={"items": [{"item_id": "late"}]})
    post_events(ours.http, (users[0], "late"))
    row(
        "From an event to its item being placed",
        f"{timed(eventually, lambda: ours.http.get('/items/late').json()['recommendable']):.2f} s",
    )

    def send_events(bodies):
        for body in bodies:
            ours.http.post("/events", content=body, headers=JSON).raise_for_status()

    for size in (1000, 10_000):
        events = [
            {"user_id": rng.choice(users), "item_id": rng.choice(items)} for _ in range(100_000)
        ]
        bodies = [
            json.dumps({"events": events[at : at + size]}) for at in range(0, len(events), size)
        ]
        row(f"Events in batches of {size:,}", f"{len(events) / timed(send_events, bodies):,.0f} /s")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("file", nargs="?", type=Path, default=None)
    parser.add_argument("--set", action="append", default=[], dest="settings")
    given = parser.parse_args()
    file = given.file or split_file("yelp2018", "train")
    history, rng = read(file), random.Random(0)
    users, items = history.user_ids, history.item_ids
    with scratch() as folder:
        home = folder / "home"
        catalogue = write_csv(
            folder / "items.csv",
            "item_id,categories",
            [(id_, at % CATEGORIES) for at, id_ in enumerate(items)],
        )
        settings = [f"--set={each}" for each in ["validate=false", *given.settings]]
        ucc("train", file, "--items", catalogue, "--preset=fast", *settings, "--home", home)
        exporting = timed(ucc, "export", "--out", folder / "lists.csv", "--home", home)
        factors = list_bundles(home / "models")[0].settings["dim"]
        began = time.perf_counter()
        with serve(home) as ours:
            starting = time.perf_counter() - began
            with Server(sys.executable, "-m", "benchmarks.peers", file, factors) as peer:
                compare_reads(ours, peer, users, items, rng)
            table("Measure", "UCC")
            row("From `ucc serve` to ready", f"{starting:.1f} s")
            row("`ucc export`", f"{exporting:.1f} s")
            time_writes(ours, users, items, rng)


if __name__ == "__main__":
    main()
