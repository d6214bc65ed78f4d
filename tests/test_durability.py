"""Real workers under mixed load, through kills, swaps and a database restart."""

import itertools
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil

from tests.harness import QUICK, eventually, ids, post_events, refresh, serve, ucc
from ucc_service.home import Home
from ucc_service.releases import promotion
from ucc_service.runtime.refresh import likers
from ucc_service.runtime.state import current_state
from ucc_service.store.store import Store, StoreUnavailableError

ROUNDS = int(os.environ.get("UCC_ROUNDS", 5))


class Load:
    def __init__(self):
        self.written, self.failed, self.reads = [], [], 0
        self._numbers, self._stop = itertools.count(), threading.Event()

    @contextmanager
    def on(self, *servers, writes=True):
        with ThreadPoolExecutor(8) as pool:
            actions = [self._read, self._write, self._write] if writes else [self._read]
            runs = [pool.submit(self._repeat, server, act) for server in servers for act in actions]
            try:
                yield self
            finally:
                self._stop.set()
            for run in runs:
                run.result()

    def wait_for_writes(self, count):
        goal = len(self.written) + count
        eventually(lambda: len(self.written) >= goal)

    def assert_nothing_is_lost(self, home):
        state = current_state(Home(home))
        for number in self.written:
            item = f"item-{number}"
            assert list(likers(state, item)) == [f"customer-{number % 1500 + 1}"]
            if number % 3 == 0:
                assert state.items.has_vector(state.items.ids.rows[item])
            if number % 3 == 1:
                assert state.catalogue.describe(item)["hidden"]

    def _repeat(self, server, action):
        with server.client() as http:
            for _ in range(1_000_000):
                if self._stop.wait(0.01):
                    return
                try:
                    action(http)
                except httpx.HTTPError as error:
                    self.failed.append((server, action.__name__, error))
                    self._stop.wait(0.1)

    def _read(self, http):
        assert (
            len(ids(http.get(f"/recommend/customer-{self.reads % 1600}").raise_for_status())) == 20
        )
        self.reads += 1

    def _write(self, http):
        number = next(self._numbers)
        user, item = f"customer-{number % 1500 + 1}", f"item-{number}"
        if number % 3 == 0:
            assert refresh(http, item, user_ids=[user])["status"] == "placed"
        else:
            post_events(http, (user, item))
        if number % 3 == 1:
            http.patch(f"/items/{item}", json={"hidden": True}).raise_for_status()
        self.written.append(number)


def both_workers_are_up(server):
    return server.output().count("Application startup complete") >= 2


def test_kill_9_loses_no_acknowledged_write(home):
    rng = random.Random(0)
    with serve(home, "--workers=2") as server, Load().on(server) as load:
        for _ in range(ROUNDS):
            load.wait_for_writes(rng.randrange(5, 30))
            server.stop(signal.SIGKILL)
            server.start()
    assert load.failed
    load.assert_nothing_is_lost(home)


def test_swaps_fail_no_request_and_lose_no_write(home):
    ucc("train", *QUICK, "--seed=1", "--home", home)
    with serve(home, "--workers=2") as server, Store(Home(home)) as store:
        eventually(lambda: both_workers_are_up(server))
        with Load().on(server) as load:
            for round_ in range(ROUNDS):
                live = (
                    promotion.promote(Home(home), store, None)
                    if round_ % 2
                    else promotion.rollback(Home(home), store)
                )
                eventually(lambda live=live: server.http.get("/readyz").json()["model"] == live)
                load.wait_for_writes(10)
    assert load.reads and not load.failed
    load.assert_nothing_is_lost(home)


def test_the_next_read_shows_a_write_on_every_worker(home):
    with serve(home) as one, serve(home) as other:
        for writer, reader in [(one, other), (other, one)] * 25:
            first = ids(reader.http.get("/recommend/customer-1"))[0]
            post_events(writer.http, ("customer-1", first))
            assert first not in ids(reader.http.get("/recommend/customer-1"))


def test_metrics_are_summed_over_workers(home):
    with serve(home, "--workers=2") as server:
        eventually(lambda: both_workers_are_up(server))
        workers = [
            each
            for each in psutil.Process(server.process.pid).children()
            if "spawn_main" in str(each.cmdline())
        ]
        for paused in workers:  # so that each of the two answers ten
            paused.suspend()
            with server.client() as http:
                for _ in range(10):
                    http.get("/recommend/stranger")
            paused.resume()
        counted = 'ucc_requests_total{route="GET /recommend/{user_id}",status="200"} 20.0'
        eventually(lambda: counted in server.http.get("/metrics").text)
        text = server.http.get("/metrics").text
    assert 'ucc_lists_total{source="popular"} 20.0' in text
    assert "ucc_refused_promotions_total 0.0" in text


def test_two_replicas_outlive_a_kill_and_a_database_restart(
    postgres, sample, tmp_path, monkeypatch
):
    monkeypatch.setenv("UCC_DATABASE_URL", postgres.new_database())
    here, there = tmp_path / "here", tmp_path / "there"
    ucc("train", sample[0], *QUICK, "--home", here)
    there.mkdir()
    (there / "models").symlink_to(here / "models")  # all else is apart, as on two hosts
    with serve(here) as one, serve(there) as other:
        refresh(one.http, "novelty", user_ids=["customer-1"])
        eventually(lambda: "novelty" in ids(other.http.get("/recommend/stranger?k=1000")))
        with Load().on(one, other) as load:
            load.wait_for_writes(30)
            postgres.control("restart", "-m", "immediate")
            load.wait_for_writes(30)
            one.stop(signal.SIGKILL)
            load.wait_for_writes(30)
    assert not [failure for failure in load.failed if failure[:2] == (other, "_read")]
    load.assert_nothing_is_lost(there)


def test_a_write_shows_although_the_store_goes_away_right_after_it(http, monkeypatch):
    def away(_):
        raise StoreUnavailableError("away")

    monkeypatch.setattr(Store, "reading", away)
    assert refresh(http, "novelty", user_ids=["customer-1"])["status"] == "placed"
    assert "novelty" in ids(http.get("/recommend/stranger?k=1000"))


def test_requests_that_share_a_commit_each_get_their_own_reply_and_show_at_once(server):
    items = ids(server.http.get("/recommend/stranger?k=12"))

    def visit(number):
        user, taken = f"visitor-{number}", items[: 1 + number % 12]
        with server.client() as http:
            assert post_events(http, *((user, item) for item in taken))["accepted"] == len(taken)
            assert set(ids(http.get(f"/buy-again/{user}"))) == set(taken)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(visit, range(60)))
