"""No file destroys history: the gates refuse it, or a rollback brings back what it replaced."""

import random
import time
from datetime import UTC, datetime

import pytest

from tests.harness import post_events, write_csv
from tests.in_process import client, command
from ucc_model.data.events import Event, Events
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases.imports import history_refusal
from ucc_service.runtime.state import current_state

DAY, START = 86_400, 1.7e9


def orders(first_day, last_day):
    """Twenty rows a day, which are the same in every export that covers the day."""
    rows = []
    for day in range(first_day, last_day):
        rng = random.Random(day)
        rows += [
            (f"u{rng.randrange(200)}", f"i{rng.randrange(40)}", int(START + day * DAY + n))
            for n in range(20)
        ]
    return rows


def events(rows):
    return Events.of(Event(user, item, time=at) for user, item, at in rows)


def export(folder, rows, name="orders.csv"):
    return write_csv(folder / name, "user_id,item_id,timestamp", rows)


def catalogue(folder, title, count=40):
    rows = [(f"i{n}", title) for n in range(count)]
    return write_csv(folder / "items.csv", "item_id,title", rows)


def pairs(home):
    histories = current_state(Home(home)).histories
    entries = (entry for user in histories.user_ids() for entry in histories.of_user(user))
    return {histories.event_at(entry)[:2] for entry in entries}


def pairs_of(rows):
    return {row[:2] for row in rows}


def title(home):
    return current_state(Home(home)).catalogue.describe("i0")["title"]


STORED = orders(0, 100)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        pytest.param(orders(0, 101), None, id="grown"),
        pytest.param(orders(30, 130), None, id="rolling window"),
        pytest.param(orders(0, 1)[:1] + orders(30, 130), None, id="with a stray old row"),
        pytest.param(orders(100, 200), None, id="the next period"),
        pytest.param(STORED[:10], "10 rows", id="first rows"),
        pytest.param(STORED[:1480], "1,480 rows", id="74%"),
        pytest.param(orders(0, 101)[:1900], "too early", id="cut in time"),
        pytest.param(sorted(orders(0, 101))[:1700], "both cover", id="cut by user"),
        pytest.param(orders(-10, 90), "too early", id="stale"),
        pytest.param(orders(70, 100) * 4, "spans", id="short"),
        pytest.param([("u1", item, at) for _, item, at in STORED], "1 users", id="one user"),
        pytest.param([(f"x{u}", f"x{i}", at) for u, i, at in STORED], "hardly any", id="foreign"),
    ],
)
def test_an_export_is_judged_by_itself(rows, reason):
    live = [(f"visitor{n}", "i1", START + 100 * DAY) for n in range(22_000)]
    found = history_refusal(events(STORED + live), events(live), events(rows))
    assert reason in found if reason else found is None


@pytest.fixture
def shop(train, tmp_path):
    home = tmp_path / "home"
    train(home, export(tmp_path, STORED), "--items", catalogue(tmp_path, "Old"))
    return home


def test_a_rollback_brings_back_what_was_replaced(shop, train, tmp_path):
    with client(shop) as http:
        post_events(http, *((f"visitor{n}", "i1") for n in range(5000)))
    before = pairs(shop)
    with pytest.raises(UserError, match="items file cut off"):
        train(shop, "--items", catalogue(tmp_path, "New", 21))
    with pytest.raises(UserError, match="10 rows"):
        train(shop, export(tmp_path, STORED[:10]), "--items", catalogue(tmp_path, "New"))
    assert (pairs(shop), title(shop)) == (before, "Old")

    command(shop, "promote")
    assert (len(pairs(shop)), title(shop)) == (5010, "New")
    command(shop, "prune", "--keep=1")
    command(shop, "backup", tmp_path / "saved.tar")
    command(tmp_path / "copy", "restore", tmp_path / "saved.tar")
    for home in (shop, tmp_path / "copy"):
        command(home, "rollback")
        assert (pairs(home), title(home)) == (before, "Old")


def test_a_rollback_keeps_what_was_only_added(shop, train, tmp_path):
    more = orders(100, 110)
    train(shop, export(tmp_path, more), "--append", "--items", catalogue(tmp_path, "New"))
    command(shop, "rollback")
    assert (pairs(shop), title(shop)) == (pairs_of(STORED + more), "Old")

    # While the rollback holds, nothing is replaced again.
    train(shop, export(tmp_path, orders(20, 120)))
    train(shop, export(tmp_path, orders(0, 111)), "--items", catalogue(tmp_path, "New"))
    assert (pairs(shop), title(shop)) == (pairs_of(orders(0, 111)), "Old")
    command(shop, "promote")
    assert title(shop) == "New"


def test_damaged_bundles_switch_no_gate_off(shop, train, tmp_path):
    (first,) = (shop / "models").iterdir()
    train(shop)
    (live,) = set((shop / "models").iterdir()) - {first}
    (live / "users.vectors.npy").write_bytes(b"oops")
    with pytest.raises(UserError, match="10 rows"):
        train(shop, export(tmp_path, STORED[:10]))
    train(shop)
    command(shop, "backup", tmp_path / "saved.tar")
    assert first.name in command(shop, "rollback")
    assert pairs(shop) == pairs_of(STORED)


def test_exported_lists_are_not_trained_on(shop, train, tmp_path):
    command(shop, "export", "--out", tmp_path / "lists.csv")
    with pytest.raises(UserError, match="ucc export"):
        train(shop, tmp_path / "lists.csv", "--append")


def test_the_newest_model_is_not_judged_by_the_clock(shop, train, monkeypatch):
    next_year = time.time() + 365 * DAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: next_year)
        train(shop)
    train(shop, "--keep=1")
    newest = current_state(Home(shop)).model.version
    assert command(shop, "models").startswith(newest)
    assert newest in command(shop, "promote")


def test_an_erased_user_with_local_times_does_not_come_back(shop, train, tmp_path, monkeypatch):
    now = time.time()

    def in_tokyo(at):
        return f"{datetime.fromtimestamp(at + 9 * 3600, UTC):%Y-%m-%d %H:%M:%S}"

    with client(shop) as http:
        for user in ("gone", "back"):
            http.delete(f"/users/{user}").raise_for_status()
    rows = [("gone", "i1", in_tokyo(now - 60)), ("back", "i1", in_tokyo(now + DAY))]
    monkeypatch.setattr(time, "time", lambda: now + 2 * DAY)
    train(shop, export(tmp_path, rows), "--append")
    assert pairs(shop) - pairs_of(STORED) == {("back", "i1")}
