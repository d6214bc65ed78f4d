"""Audiences, a user's stored data, and merging a visitor into a customer."""

import csv

import numpy as np

from tests.harness import ids, post_events, write_csv
from tests.in_process import client
from ucc_model.arrays import unit

ITEM = "rustic-teapot"


def audience(http, **query):
    reply = http.get(f"/audience/{ITEM}", params=query).raise_for_status()
    return [each["user_id"] for each in reply.json()["users"]]


def history(http, user):
    return [each["item_id"] for each in http.get(f"/users/{user}").json()["events"]]


def test_an_audience_is_the_nearest_users_who_have_not_seen_the_item(http, sample):
    model = http.app.worker.live.state.model
    rows = csv.DictReader(sample[0].read_text().splitlines())
    owners = {row["user_id"] for row in rows if row["item_id"] == ITEM}
    cosines = model.user_vectors @ unit(model.item_vectors[model.item_ids.index(ITEM)])
    nearest = [model.user_ids[row] for row in np.argsort(-cosines)]
    assert audience(http, k=30, include_seen=True) == nearest[:30]
    first, second, third, *rest = [user for user in nearest if user not in owners]
    assert owners and audience(http, k=5, offset=3) == rest[:5]

    post_events(http, (first, ITEM), type="dislike")
    post_events(http, (second, ITEM), ("newcomer", "slate-teapot"))
    http.delete(f"/users/{third}").raise_for_status()
    assert set(audience(http, k=5000)) == {*rest, "newcomer"}
    assert http.get("/audience/never-heard-of").status_code == 404


def test_a_merged_visitor_is_the_customer_through_retrains_and_erasure(train, database, tmp_path):
    rows = [(f"u{n % 9}", f"i{n % 31}", 1_700_000_000 + n, f"o{n}") for n in range(90)]
    rows.append(("visitor", "from-file", 1_700_000_100, "o-7"))
    file = write_csv(tmp_path / "orders.csv", "user_id,item_id,timestamp,order_id", rows)
    train(home := tmp_path / "home", file)
    with client(home) as http:
        listed = http.get("/recommend/visitor").json()
        clicked = listed["items"][0]["item_id"]
        post_events(http, ("visitor", clicked), type="view", list_id=listed["list_id"], value=3)
    train(home)  # the click is now in both the bundle and the store
    with client(home) as http:
        before = http.get("/users/visitor").json()
        assert [each["order_id"] for each in before["events"]] == ["o-7", None]
        assert before["events"][1]["value"] == 3 and len(before["credits"]) == 1
        for moved in (2, 0):
            reply = http.post("/users/merge", json={"from": "visitor", "into": "ana"})
            assert reply.json() == {"user_id": "ana", "events_moved": moved}
        assert http.get("/users/ana").json() == before | {"user_id": "ana"}
        assert not {"from-file", clicked} & set(ids(http.get("/recommend/ana?k=100")))
        assert ids(http.get("/buy-again/ana")) == ["from-file"] and not history(http, "visitor")
        assert http.post("/users/merge", json={"from": "ana", "into": "ana"}).status_code == 422
    train(home, file)
    with client(home) as http:
        assert history(http, "ana") == ["from-file", clicked] and not history(http, "visitor")
        http.delete("/users/ana").raise_for_status()
    train(home, file)
    with client(home) as http:
        assert not history(http, "ana") and not history(http, "visitor")
        assert http.get("/results").json()["totals"]["clicks"] == 0
