"""Items that arrive after training."""

import json

import numpy as np
import pytest

from tests.harness import QUICK, eventually, ids, post_events, refresh, ucc
from ucc_model.ranking.query import Query
from ucc_service.home import Home
from ucc_service.runtime import refresh as planning
from ucc_service.runtime.state import current_state

FIRST_USERS = ["customer-1", "customer-2", "customer-3"]


def audience(home, item_id):
    """From a state that is loaded afresh, as after a restart."""
    state = current_state(Home(home))
    lists = {user: state.recommender.recommend(Query(user)) for user in state.model.user_ids}
    return {
        user for user, entries in lists.items() if any(e["item_id"] == item_id for e in entries)
    }


def item_by_popularity(home, place):
    model = current_state(Home(home)).model
    return model.item_ids[model.by_popularity[place]]


def test_a_new_item_is_in_other_users_lists_on_the_next_request(server, home):
    outcome = refresh(server.http, "novelty", user_ids=FIRST_USERS)
    users = [f"customer-{number}" for number in range(1, 1501)]
    shown = {user for user in users if "novelty" in ids(server.http.get(f"/recommend/{user}"))}
    assert (outcome["status"], outcome["generated_users"]) == ("placed", 10)
    assert len(shown) == outcome["reach"] > 0
    assert not shown & set(FIRST_USERS)
    assert audience(home, "novelty") == shown


def test_generated_users_have_not_seen_the_item(http, home):
    refresh(http, "novelty", user_ids=FIRST_USERS)
    state = current_state(Home(home))
    assert list(planning.likers(state, "novelty")) == FIRST_USERS
    for row in state.placed["novelty"].generated:
        assert "novelty" in ids(http.get(f"/recommend/{state.model.user_ids[row]}?k=1000"))


def test_reach_starts_at_the_fair_share_grows_and_can_be_set(http, home):
    reaches = [
        refresh(http, "novelty", title="Teapot", user_ids=FIRST_USERS[:n])["reach"]
        for n in (0, 1, 3)
    ]
    assert reaches[0] == pytest.approx(20 * 1500 / 479, abs=1)
    assert reaches[0] < reaches[1] < reaches[2]
    assert refresh(http, "novelty", reach=7)["reach"] == len(audience(home, "novelty")) == 7
    assert refresh(http, "novelty", reach=None)["reach"] == reaches[2]


@pytest.mark.parametrize(
    "evidence",
    [
        {"title": "Dog bowls"},
        {"categories": ["Pets"]},
        {"similar_to": ["slate-cat-bed", "rustic-dog-lead"]},
    ],
)
def test_an_item_with_no_interactions_lands_among_its_kind(http, evidence):
    assert refresh(http, "novelty", **evidence)["status"] == "placed"
    pets = ids(http.get("/recommend/stranger?category=Pets&k=1000"))
    assert len(set(ids(http.get("/similar/novelty?k=10"))) & set(pets)) >= 7


def test_each_status_comes_with_its_reason(http, home):
    items = [
        {"item_id": "follower", "similar_to": ["novelty"]},
        {"item_id": "novelty", "user_ids": FIRST_USERS},
        {"item_id": item_by_popularity(home, -1), "user_ids": FIRST_USERS},
        {"item_id": item_by_popularity(home, 0), "user_ids": FIRST_USERS},
        {"item_id": "orphan", "user_ids": ["stranger"], "similar_to": ["nothing"]},
        {"item_id": "gibberish", "title": "ЖЖЖ"},
    ]
    found = http.post("/items/cold-refresh", json={"items": items}).json()["items"]
    statuses = ["placed", "placed", "updated", "already_warm", *["no_usable_evidence"] * 2]
    assert [each["status"] for each in found] == statuses
    assert "0 of 1 users" in found[4]["reason"]
    assert not {"orphan", "gibberish"} & set(ids(http.get("/recommend/stranger?k=1000")))
    post_events(http, ("stranger", "rustic-teapot"))
    eventually(lambda: http.get("/items/orphan").json()["recommendable"])


def test_repeating_a_refresh_is_harmless(http, home):
    first, shown = refresh(http, "novelty", user_ids=FIRST_USERS), audience(home, "novelty")
    assert refresh(http, "novelty", user_ids=FIRST_USERS)["reach"] == first["reach"]
    assert audience(home, "novelty") == shown


def test_an_import_cannot_flood_a_list(http):
    items = [{"item_id": f"new-{n}", "title": "Teapot", "reach": 1000} for n in range(600)]
    http.post("/items/cold-refresh", json={"items": items}).raise_for_status()
    lists = [http.get(f"/recommend/customer-{n}").json()["items"] for n in range(1, 60)]
    assert max(sum(entry["source"] == "new" for entry in entries) for entries in lists) == 5
    assert len(ids(http.get("/recommend/customer-1?k=900"))) == 900  # the cap yields


def test_events_refresh_listed_items_with_no_call(http, home):
    cold = item_by_popularity(home, -1)
    before = audience(home, cold)
    post_events(http, *((user, item) for user in FIRST_USERS for item in (cold, "POSTAGE")))
    eventually(lambda: len(audience(home, cold)) > len(before))
    found = {
        each["item_id"]: each["status"] for each in http.post("/items/cold-refresh").json()["items"]
    }
    assert found == {cold: "updated", "POSTAGE": "not_listed"}
    assert "POSTAGE" not in ids(http.get("/recommend/customer-9?k=1000"))


def test_a_refresh_with_no_body_plans_only_what_has_changed(http, home, monkeypatch):
    post_events(http, *((f"customer-{n}", item_by_popularity(home, -1)) for n in range(1, 5)))
    eventually(lambda: "ucc_items_placed 1.0" in http.get("/metrics").text)
    first = http.post("/items/cold-refresh").json()
    monkeypatch.setattr("ucc_service.runtime.placer.plan", None)
    assert http.post("/items/cold-refresh").json() == first != {"items": []}


def test_a_young_item_outlives_retrain_and_rollback(http, home):
    reach = refresh(http, "novelty", user_ids=FIRST_USERS)["reach"]
    refresh(http, "by-title", title="Teapot", reach=30)
    for command in (["train", *QUICK, "--seed=1"], ["rollback"], ["promote"]):
        ucc(*command, "--home", home)
        assert len(audience(home, "novelty")) >= 0.9 * reach
        assert len(audience(home, "by-title")) == pytest.approx(30, abs=3)


def test_an_item_that_is_no_longer_young_goes_back_to_its_trained_vector(http, home, monkeypatch):
    refresh(http, "novelty", user_ids=FIRST_USERS)
    ucc("train", *QUICK, "--home", home)
    state = current_state(Home(home))
    monkeypatch.setattr(planning, "YOUNG_SECONDS", 0)
    planning.place_all_waiting(state)
    row = state.items.ids.rows["novelty"]
    assert np.array_equal(state.items.direction(row), state.model.directions.vectors[row])
    assert not len(state.recommender.exposure)


def test_erasing_its_only_user_unplaces_an_item(http):
    refresh(http, "novelty", user_ids=FIRST_USERS[:1])
    http.delete(f"/users/{FIRST_USERS[0]}").raise_for_status()
    eventually(lambda: not http.get("/items/novelty").json()["recommendable"])


def test_an_audience_fades_unless_the_item_earns_users(http, home, monkeypatch):
    refresh(http, "unsold", title="Teapot")
    refresh(http, "selling", user_ids=FIRST_USERS)
    state, now, sizes = current_state(Home(home)), planning.time.time(), []
    for weeks in (0, 1, 2, 4):
        monkeypatch.setattr(planning.time, "time", lambda weeks=weeks: now + weeks * 7 * 86_400)
        state.waiting.update(state.placed)
        planning.place_all_waiting(state)
        sizes.append((state.placed["unsold"].reach, state.placed["selling"].reach))
    assert sizes == [(63, 110), (32, 110), (16, 110), (0, 55)]


def test_reach_counts_the_lists_that_the_ranker_gives_too(http, home):
    item_id = item_by_popularity(home, 30)
    assert refresh(http, item_id)["reach"] == pytest.approx(len(audience(home, item_id)), rel=0.1)


def test_a_view_and_a_price_do_not_list_a_mistyped_id(http):
    post_events(http, ("customer-1", "tpyo"))
    http.patch("/items/tpyo", json={"attributes": {"price": 3}}).raise_for_status()
    assert http.post("/items/cold-refresh").json()["items"][0]["status"] == "not_listed"


def test_the_report_says_what_a_new_item_can_expect(trained):
    report = json.loads(next(trained.glob("models/*/report.json")).read_text())
    assert [each["users"] for each in report["new_items"]] == [0, 1, 3]
    assert all(each["found"] > 2 * each["by_chance"] for each in report["new_items"][::2])
