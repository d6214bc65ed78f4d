"""A shop that sends its whole catalogue every night, as a file or over HTTP."""

import csv

import pytest

from tests.harness import eventually, ids, refresh, ucc, write_csv
from ucc.commands.items import apply_items_file
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.store.store import Store
from ucc_trainer.reading.options import ReadOptions

NEW = "new-teapot", "Rustic Teapot, large", "Tea|Rustic"


@pytest.fixture
def rows(sample):
    with sample[1].open(newline="") as file:
        return [(row["item_id"], row["title"], row["categories"]) for row in csv.DictReader(file)]


@pytest.fixture
def apply(home, tmp_path):
    def run(rows, force=False):
        path = write_csv(tmp_path / "items.csv", "item_id,title,categories", rows)
        apply_items_file(Home(home), path, ReadOptions(), force)

    return run


def as_feed(rows):
    return {"items": [{"item_id": i, "title": t, "categories": c.split("|")} for i, t, c in rows]}


def lists(http):
    return [ids(http.get(f"/recommend/customer-{number}")) for number in range(1, 1500, 10)]


def is_recommendable(http, item_id):
    return http.get(f"/items/{item_id}").json().get("recommendable")


@pytest.mark.parametrize("route", ["PATCH /items", "POST /items/cold-refresh"])
def test_a_feed_shows_its_new_product_and_changes_nothing_else(http, home, rows, route):
    def send(rows):
        http.request(*route.split(), json=as_feed(rows)).raise_for_status()
        with Store(Home(home)) as store, store.reading() as reader:
            return reader.head

    before = lists(http)
    assert send(rows) == send(rows)
    assert lists(http) == before
    send([*rows, NEW])
    eventually(lambda: is_recommendable(http, NEW[0]))
    assert {item for each in lists(http) for item in each} - set().union(*before) == {NEW[0]}
    assert "ucc_items_placed 1.0" in http.get("/metrics").text


def test_an_items_file_adds_and_drops_products_with_no_training(http, home, rows, tmp_path):
    model, dropped = http.get("/healthz").json()["model"], lists(http)[0][0]
    refresh(http, "by-request", title="Teapot")
    kept = [row for row in rows if row[0] != dropped]
    path = write_csv(tmp_path / "items.csv", "item_id,title,categories", [*kept, NEW])
    assert "1 are new, and 1 are gone" in ucc("items", path, "--home", home).stdout
    eventually(lambda: is_recommendable(http, NEW[0]))
    shown = set().union(*lists(http))
    assert (NEW[0] in shown, "by-request" in shown, dropped in shown) == (True, True, False)
    assert http.get("/healthz").json()["model"] == model


def test_a_product_that_a_file_drops_is_gone_though_a_request_added_it(http, home, rows, apply):
    refresh(http, NEW[0], title=NEW[1])
    apply([*rows, NEW])
    apply(rows)
    eventually(lambda: not is_recommendable(http, NEW[0]))
    http.patch("/items", json=as_feed([NEW])).raise_for_status()
    assert not is_recommendable(http, NEW[0])
    assert refresh(http, NEW[0])["reach"] > 0
    assert len(list((home / "models").glob("[!.]*"))) == 2


def test_a_cut_off_items_file_is_refused_unless_forced(http, rows, apply):
    with pytest.raises(UserError, match="cut off"):
        apply(rows[:200])
    assert len(ids(http.get("/recommend/stranger?k=1000"))) > 400
    apply(rows[:200], force=True)
    eventually(lambda: len(ids(http.get("/recommend/stranger?k=1000"))) <= 200)
