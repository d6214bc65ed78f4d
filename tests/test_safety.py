"""Keys, limits, a failing store, and erasure."""

import json
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.harness import KEY, QUICK, eventually, ids, post_events, refresh, serve, ucc, write_csv
from ucc_service.home import Home
from ucc_service.runtime.state import current_state
from ucc_service.store.store import Store

EVENT = {"user_id": "ana", "item_id": "rustic-teapot"}
FULL_ITEM = {"item_id": "novelty", "user_ids": list(range(10_000))}
MANY_VALUES = {"item_id": "novelty", "categories": ["a"] * 100, "attributes": {"tags": ["a"] * 100}}
LONG_VECTOR = {"item_id": "novelty", "vector": [0] * 4000}
WRITES = [
    ("POST", "/events", {"events": [EVENT]}),
    (
        "POST",
        "/items/cold-refresh",
        {"items": [{"item_id": "novelty", "user_ids": ["customer-1"]}]},
    ),
    ("PATCH", "/items/rustic-teapot", {"hidden": True}),
    ("PATCH", "/items", {"items": [{"item_id": "rustic-teapot", "hidden": True}]}),
    ("DELETE", "/users/customer-1", None),
]


def head(home):
    with Store(Home(home)) as store, store.reading() as reader:
        return reader.head


def test_keys_guard_writes_and_reads_and_are_never_logged(home):
    before = head(home)
    with serve(home, env={"UCC_READ_KEY": "the-read-key"}) as server:
        for key in (None, "wrong-key", "the-read-key"):
            with server.client(key) as http:
                for method, path, body in WRITES:
                    assert http.request(method, path, json=body).status_code == 401
                for path in (
                    "/recommend/ana",
                    "/similar/rustic-teapot",
                    "/items/rustic-teapot",
                    "/metrics",
                ):
                    assert http.get(path).status_code == (200 if key == "the-read-key" else 401)
                assert (http.get("/").status_code, http.get("/report").status_code) == (401, 401)
        assert len(ids(server.http.get("/recommend/ana"))) == 20
        logged = [json.loads(line) for line in server.output().splitlines()]
    assert any(line.get("status") == 401 for line in logged)
    assert not any(
        secret in str(logged) for secret in (KEY, "the-read-key", "wrong-key", "customer-1")
    )
    assert head(home) == before


def test_a_generated_key_is_private_and_lasts(home):
    with serve(home, env={"UCC_ADMIN_KEY": ""}) as server:
        key = ucc("key", "--home", home).stdout.strip()
        with server.client(key) as http:
            assert post_events(http, ("ana", "tea"))["accepted"] == 1
    assert (home / "admin.key").stat().st_mode & 0o777 == 0o600


def test_open_reads_beyond_loopback_must_be_asked_for(home):
    assert "--open-reads" in ucc("serve", "--host", "0.0.0.0", "--home", home, fails=True).stderr


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "named"),
    [
        ("GET", "/recommend/ana?k=10001", None, 422, "10000"),
        ("GET", "/recommend/ana?k=6000&offset=6000", None, 422, "10000"),
        ("GET", "/recommend/ana?k=300&offset=300&max_per=brand:2", None, 422, "500"),
        ("GET", "/recommend/ana?k=1001&explain=true", None, 422, "1000"),
        ("GET", "/recommend/ana?k=0", None, 422, "greater than or equal to 1"),
        ("GET", f"/recommend/{'x' * 257}", None, 422, "256"),
        ("POST", "/recommend", {"exclude": ["x"] * 10_001}, 422, "10000"),
        ("POST", "/events", {"events": [EVENT] * 50_001}, 422, "50000"),
        (
            "POST",
            "/events",
            {"events": [EVENT, {"user_id": "a\0", "item_id": "b"}]},
            422,
            "user_id",
        ),
        (
            "POST",
            "/events",
            {"events": [EVENT, {"user_id": "\ud800", "item_id": "b"}]},
            422,
            "user_id",
        ),
        ("POST", "/events", {"events": [EVENT | {"timestamp": float("nan")}]}, 422, "timestamp"),
        ("POST", "/items/cold-refresh", {"item": []}, 422, "Extra inputs"),
        ("POST", "/events", {"events": "x" * 2**24}, 413, "16 MiB"),
        ("POST", "/events", {"events": [EVENT | {"quantity": -1}]}, 422, "quantity"),
        ("POST", "/items/cold-refresh", {"items": [FULL_ITEM] * 6}, 422, "50000"),
        ("PATCH", "/items", {"items": [MANY_VALUES] * 2001}, 422, "400000"),
        ("POST", "/items/cold-refresh", {"items": [LONG_VECTOR] * 251}, 422, "1000000"),
        ("PATCH", "/items", {"items": [[], {"attributes": 1}]}, 422, "dictionary"),
        ("POST", "/recommend", {"exclude": "x" * 2**20}, 413, "1 MiB"),
        ("POST", "/recommend", dict.fromkeys(range(201)), 422, "200 fields"),
        ("POST", "/login", "x" * 2**18, 413, "256 KiB"),
        ("GET", "/recommend/ana?offest=3", None, 422, "offest"),
        ("GET", "/items/rustic-teapot?categories=x", None, 422, "categories"),
        ("PUT", "/events", None, 405, "Not Allowed"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_names_its_limit_and_changes_nothing(
    http, home, method, path, body, status, named
):
    before = head(home)
    reply = http.request(
        method, path, content=json.dumps(body), headers={"Content-Type": "application/json"}
    )
    assert (reply.status_code, named in reply.text, head(home)) == (status, True, before)


def test_a_locked_store_refuses_writes_while_reads_go_on(server, home):
    other = sqlite3.connect(home / "log.sqlite")
    other.execute("BEGIN IMMEDIATE")
    assert server.http.post("/events", json={"events": [EVENT]}).status_code == 503
    assert len(ids(server.http.get("/recommend/ana"))) == 20
    other.close()
    assert post_events(server.http, ("ana", "tea"))["accepted"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_refuses_writes_while_reads_go_on(server, home):
    post_events(server.http, ("bo", "rustic-teapot"))
    process, before = psutil.Process(server.process.pid), head(home)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
    for method, path, body in WRITES:
        assert server.http.request(method, path, json=body).status_code == 503
        assert len(ids(server.http.get("/recommend/bo"))) == 20
    assert head(home) == before
    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert refresh(server.http, "novelty", user_ids=["customer-1"])["status"] == "placed"


def test_an_erased_user_stays_out_of_lists_exports_and_trainings(http, home, sample, tmp_path):
    def history():
        histories = current_state(Home(home)).histories
        return {histories.event_at(entry).item_id for entry in histories.of_user("customer-77")}

    post_events(http, ("customer-77", "novelty"), timestamp="2999-01-01T00:00:00")
    assert http.delete("/users/customer-77").json()["events_removed"] == 1
    assert ids(http.get("/recommend/customer-77")) == ids(http.get("/recommend/stranger"))
    assert not any(b"customer-77" in path.read_bytes() for path in home.glob("log.*"))
    assert post_events(http, ("customer-77", "x"), timestamp=time.time() - 60) == {
        "accepted": 0,
        "ignored": 1,
    }
    ucc("export", "--out", tmp_path / "lists.csv", "--home", home)
    assert "customer-77," not in (tmp_path / "lists.csv").read_text()

    ucc("train", sample[0], *QUICK, "--home", home)
    assert "customer-77" not in current_state(Home(home)).data.events.user_ids
    ucc("rollback", "--home", home)
    assert history() == set()
    rows = [("customer-77", "rustic-kettle", time.time()), ("customer-77", "undated", "")]
    later = write_csv(tmp_path / "later.csv", "user_id,item_id,timestamp", rows)
    ucc("train", later, "--append", *QUICK, "--home", home)
    assert history() == {"rustic-kettle"}


def test_workers_stop_when_their_parent_is_killed(home):
    with serve(home, "--workers=2") as server:
        workers = psutil.Process(server.process.pid).children()
        server.process.kill()
        eventually(
            lambda: not any(each.is_running() and each.status() != "zombie" for each in workers)
        )


def test_schemathesis_finds_no_server_error(server, tmp_path):
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {KEY}"),
        *(
            "--checks=not_a_server_error,response_schema_conformance",
            "--max-examples=15",
            "--seed=1",
        ),
        "--phases=examples,fuzzing",
    ]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-5000:]


def test_no_request_waits_for_the_compiler(home):
    """Numba logs each loop that it loads or compiles. A ready worker has them all."""
    with serve(home, env={"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}) as server:
        http, at_start = server.http, server.output().count("[cache]")
        refresh(http, "novelty", user_ids=["customer-1", "stranger"], title="Tea whisk")
        post_events(http, ("customer-2", "novelty"), ("stranger", "rustic-teapot"))
        post_events(http, ("customer-2", "novelty"), type="return")
        routes = ["recommend/customer-2", "recommend/stranger", "buy-again/customer-2"]
        routes += ["similar/novelty", "together/novelty", "trending", "new", "audience/novelty"]
        for route in routes:
            options = ["k=900", "category=Tea", "max_per=brand:1&explain=true", "exclude=novelty"]
            for query in options[:1] if "audience" in route else options:
                http.get(f"/{route}?{query}").raise_for_status()
        assert at_start and not server.output().split("[cache]")[at_start + 1 :]
