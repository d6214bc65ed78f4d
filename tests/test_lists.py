"""What the read routes return, and how events and filters change it."""

import csv
import time
from collections import defaultdict
from urllib.parse import quote

import numpy as np
import pytest

from tests.harness import QUICK, ids, post_events, refresh, serve, ucc
from ucc_model.arrays import unit
from ucc_service.home import Home
from ucc_service.runtime.state import current_state

USER = "customer-1"


@pytest.fixture(scope="module")
def bought(sample):
    found = defaultdict(set)
    for row in csv.DictReader(sample[0].read_text().splitlines()):
        found[row["user_id"]].add(row["item_id"])
    return found


@pytest.fixture(scope="module")
def by_student(sample, tmp_path_factory):
    """A server with no ranker, as `--preset paper` has it, and its model."""
    home = tmp_path_factory.mktemp("student")
    ucc("train", sample[0], "--items", sample[1], *QUICK, "--home", home)
    with serve(home) as server:
        yield server.http, current_state(Home(home)).model


@pytest.mark.parametrize(
    "query", [{}, {"k": 300}, {"k": 5000}, {"category": ["Pets", "Slate"]}, {"include_seen": True}]
)
def test_the_students_lists_are_the_brute_force_ranking(by_student, bought, query):
    http, model = by_student
    categories = model.data.catalogue.categories
    for row in range(0, len(model.user_ids), 25):
        user = model.user_ids[row]
        scores = dict(
            zip(model.item_ids, model.item_vectors @ model.user_vectors[row], strict=True)
        )
        eligible = [
            item
            for item in sorted(scores, key=scores.get, reverse=True)
            if (item not in bought[user] or "include_seen" in query)
            and set(categories[item]) & set(query.get("category", categories[item]))
        ]
        served = ids(http.get(f"/recommend/{user}", params=query))
        expected = [scores[item] for item in eligible[: query.get("k", 20)]]
        assert set(served) <= set(eligible) and len(set(served)) == len(served)
        assert [scores[item] for item in served] == pytest.approx(expected, abs=1e-5)


def test_the_students_similar_items_are_the_nearest_by_cosine(by_student):
    http, model = by_student
    names, directions = model.item_ids, unit(model.item_vectors)
    nearest = np.argsort(-directions @ directions[0])[1:71]
    assert ids(http.get(f"/similar/{names[0]}?k=70")) == [names[row] for row in nearest]
    assert http.get("/similar/never-heard-of").status_code == 404


def test_with_no_ranker_an_unknown_user_gets_the_popular_list(by_student, bought):
    reply = by_student[0].get("/recommend/stranger").json()
    counts = [
        sum(entry["item_id"] in items for items in bought.values()) for entry in reply["items"]
    ]
    assert len(counts) == 20 and counts == sorted(counts, reverse=True)
    assert {entry["source"] for entry in reply["items"]} == {"popular"}


@pytest.mark.parametrize(
    "path", [f"/recommend/{USER}", "/recommend/stranger", "/similar/rustic-teapot"]
)
def test_a_short_list_is_the_start_of_a_long_one_and_scores_fall(http, path):
    refresh(http, "novelty", similar_to=["rustic-teapot"], reach=1000)
    long = http.get(f"{path}?k=1000").json()["items"]
    assert [entry["score"] for entry in long] == sorted((e["score"] for e in long), reverse=True)
    for k in (3, 20, 300):
        assert http.get(f"{path}?k={k}").json()["items"] == long[:k]


def test_a_placed_item_is_among_the_similar_items_of_its_kind(http):
    refresh(http, "novelty", similar_to=["rustic-teapot"], reach=300)
    assert "novelty" in ids(http.get("/similar/rustic-teapot"))
    assert "novelty" not in ids(http.get("/similar/slate-dog-lead"))


def test_an_event_removes_its_item_and_moves_the_taste(http):
    before = ids(http.get(f"/recommend/{USER}?k=1000"))
    post_events(http, (USER, before[0]), (USER, before[-1]))
    after = ids(http.get(f"/recommend/{USER}?k=1000"))
    assert set(before) - set(after) == {before[0], before[-1]}
    alike = ids(http.get(f"/similar/{before[-1]}?k=5"))
    assert sum(map(after.index, alike)) < sum(map(before.index, alike)) - 5


def test_a_first_event_and_a_basket_give_the_same_personal_list(http):
    post_events(http, ("newcomer", "rustic-teapot"))
    basket = http.post("/recommend", json={"item_ids": ["rustic-teapot", "unknown"]}).json()
    assert http.get("/recommend/newcomer").json()["items"] == basket["items"]
    assert {entry["source"] for entry in basket["items"]} == {"personal"}
    assert "rustic-teapot" not in [entry["item_id"] for entry in basket["items"]]


def test_types_are_seen_for_as_long_as_the_user_says(http, home, bought):
    def offered():
        return set(ids(http.get(f"/recommend/{USER}?k=1000")))

    fresh_view, old_view, purchase, disliked = ids(http.get(f"/recommend/{USER}?k=4"))
    last_week = time.time() - 7 * 86_400
    post_events(http, (USER, fresh_view), type="view")
    post_events(http, (USER, old_view), type="View", timestamp=last_week)
    post_events(http, (USER, purchase), type="purchase", timestamp=last_week * 1000)
    post_events(http, (USER, disliked), type="dislike")
    assert offered() & {fresh_view, old_view, purchase, disliked} == {old_view}
    ucc("seen", "purchase=5d", "view=never", "--home", home)
    assert offered() >= {fresh_view, old_view, purchase}
    ucc("seen", "interaction=never", "--home", home)
    assert bought["customer-2"] <= set(ids(http.get("/recommend/customer-2?k=1000")))
    assert "not a duration" in ucc("seen", "view=soon", "--home", home, fails=True).stderr


def test_hidden_items_leave_every_route(http):
    refresh(http, "novelty", user_ids=["customer-5"])
    every = ids(http.get("/recommend/stranger?k=1000"))
    left = {item for item in every[::40] if item not in ("novelty", "rustic-teapot")}
    patches = [{"item_id": item, "hidden": True} for item in every if item not in left]
    http.patch("/items", json={"items": patches}).raise_for_status()
    assert set(ids(http.get(f"/recommend/{USER}?include_seen=1"))) == left
    assert set(ids(http.get("/similar/rustic-teapot"))) == left
    assert set(ids(http.post("/recommend", json={"item_ids": ["novelty"]}))) == left
    assert http.patch("/items/novelty", json={"hidden": False}).json()["recommendable"]
    assert set(ids(http.get("/recommend/stranger"))) == left | {"novelty"}


def test_ids_are_opaque_text(server):
    names = [
        "007",
        "7",
        "1e3",
        "NA",
        "a/b",
        "50%25 off",
        "/x/",
        "line\nbreak\n",
        "茶",
        "cold-refresh",
    ]
    for name in names:
        assert refresh(server.http, name, user_ids=["customer-5"])["status"] == "placed"
        post_events(server.http, (name, name))
    for name in names:
        path = quote(name, safe="")
        reply = server.http.get(f"/recommend/{path}?k=1000")
        assert reply.json()["user_id"] == name
        assert set(names) - set(ids(reply)) == {name}
        assert server.http.patch(f"/items/{path}", json={"title": "x"}).json()["item_id"] == name
    for name in names:
        assert server.http.delete(f"/users/{quote(name, safe='')}").json()["events_removed"] == 1
