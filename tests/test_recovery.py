"""Each accident is named by the service, and repaired by the command that it names."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import psutil
import pytest

from tests.harness import eventually, ids, post_events, serve
from tests.in_process import client, command
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store import store as store_module
from ucc_service.store.records import Erasure, NewEvent
from ucc_service.store.store import Store


def cause(http):
    eventually(lambda: http.get("/readyz").status_code == 503)
    assert http.get("/healthz").status_code == 200
    assert "ucc_ready 0.0" in http.get("/metrics").text
    return http.get("/readyz").json()["detail"]


def take_first_item(http):
    """Returns an item that an event has taken off a list."""
    first = ids(http.get("/recommend/customer-1"))[0]
    post_events(http, ("customer-1", first))
    assert first not in ids(http.get("/recommend/customer-1"))
    return first


@pytest.mark.parametrize(
    "accident", [lambda path: path.write_bytes(b""), os.unlink], ids=["empty", "gone"]
)
def test_a_lost_store_takes_no_write_until_its_loss_is_accepted(home, accident):
    with client(home) as http:
        taken = take_first_item(http)
        accident(home / "log.sqlite")
        assert http.patch("/items/x", json={"hidden": True}).status_code == 503
        assert "ucc promote" in cause(http)
        assert taken not in ids(http.get("/recommend/customer-1"))

    for path in home.glob("log.sqlite*"):
        path.unlink()
    with pytest.raises(UserError, match="has lost changes"):
        command(home, "seen")
    command(home, "promote")
    with client(home) as http:
        take_first_item(http)
        assert http.get("/readyz").status_code == 200


@pytest.mark.parametrize("first_byte", [0, 4096])
def test_a_restore_replaces_a_corrupt_store(home, tmp_path, first_byte):
    with client(home) as http:
        taken = take_first_item(http)
    command(home, "backup", tmp_path / "saved.tar")
    whole = (home / "log.sqlite").read_bytes()
    (home / "log.sqlite").write_bytes(whole[:first_byte].ljust(len(whole), b"?"))
    with pytest.raises(UserError, match=r"damaged.*ucc restore"):
        command(home, "promote")
    command(home, "restore", tmp_path / "saved.tar", "--replace")
    with client(home) as http:
        assert taken not in ids(http.get("/recommend/customer-1"))
        take_first_item(http)


def test_a_backup_moves_between_the_databases(home, postgres, tmp_path, monkeypatch):
    with client(home) as http:
        take_first_item(http)
        http.post("/items/cold-refresh", json={"items": [{"item_id": "new", "title": "Teapot"}]})
        before = ids(http.get("/recommend/customer-1?k=1000"))
    for url in (postgres.new_database(), ""):
        command(home, "backup", tmp_path / "saved.tar")
        monkeypatch.setenv("UCC_DATABASE_URL", url)
        home = tmp_path / f"restored-{len(url)}"
        command(home, "restore", tmp_path / "saved.tar")
        with client(home) as http:
            assert ids(http.get("/recommend/customer-1?k=1000")) == before


def test_a_file_changed_in_place_is_not_served(home):
    largest = max(home.glob("models/*/*.npy"), key=lambda path: path.stat().st_size)
    whole = largest.read_bytes()
    with client(home) as http:
        before = ids(http.get("/recommend/customer-1"))
        with largest.open("r+b") as file:
            file.write(whole[:128].ljust(len(whole), b"\0"))
        eventually(lambda: "ucc train" in cause(http))
        assert http.get("/recommend/customer-1").status_code == 503
        largest.write_bytes(whole)
        eventually(lambda: http.get("/readyz").status_code == 200)
        assert ids(http.get("/recommend/customer-1")) == before


def test_the_service_outlives_its_models_and_a_worker(home, tmp_path):
    with serve(home, "--workers=2") as server:
        eventually(lambda: server.output().count("Application startup complete") == 2)
        shutil.move(home / "models", tmp_path / "away")
        children = psutil.Process(server.process.pid).children()
        next(each for each in children if "spawn_main" in str(each.cmdline())).kill()
        eventually(lambda: server.output().count("Application startup complete") == 3)
        with server.client() as http:
            assert "ucc train" in cause(http)
            shutil.move(tmp_path / "away", home / "models")
            eventually(lambda: http.get("/readyz").status_code == 200)


@pytest.mark.parametrize("shared_folder", [False, True])
def test_a_home_made_beforehand_becomes_private(tmp_path, shared_folder):
    tmp_path.chmod(0o755)
    if shared_folder:
        (tmp_path / "notes.txt").touch()
    with Store(Home(tmp_path)):
        guarded = [tmp_path / "models", *tmp_path.glob("log.*")] if shared_folder else [tmp_path]
        assert {path.stat().st_mode & 0o077 for path in guarded} == {0}
    assert tmp_path.stat().st_mode & 0o777 == (0o755 if shared_folder else 0o700)


def test_an_erasure_is_finished_when_a_reader_lets_go(http, home, monkeypatch):
    monkeypatch.setattr(store_module, "WAIT_SECONDS", 0)
    post_events(http, ("secret-name", "rustic-teapot"))
    with closing(sqlite3.connect(home / "log.sqlite")) as reader:
        reader.executescript("BEGIN; SELECT * FROM ucc_events")
        assert http.delete("/users/secret-name").status_code == 202
    eventually(lambda: not any(b"secret-name" in path.read_bytes() for path in home.glob("log.*")))


def test_an_erasure_is_dated_after_what_it_erases_whatever_the_clock(tmp_path, monkeypatch):
    now = time.time()
    with Store(Home(tmp_path)) as store, store.writing() as writer:
        writer.add_events([NewEvent("ana", "tea", time=now - 60)])
        monkeypatch.setattr(time, "time", lambda: now - 86_400)
        writer.erase("ana")
        writer.erase("bo", not_before=now + 3600)
        assert [each.time for each in writer.records(Erasure)] == [now - 60, now + 3600]
        assert (
            writer.add_events([NewEvent("ana", "tea", time=now - 60), NewEvent("ana", "mug")]) == 1
        )
