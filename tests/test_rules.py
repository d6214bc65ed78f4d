"""Filters, rules and each kind of list, on the sample shop with its learnt ranker."""

import csv
import shutil
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import reference_lists as reference
from tests.harness import ids, post_events, refresh
from tests.in_process import client, command
from ucc_model.ranking.query import Query
from ucc_service.home import Home
from ucc_service.runtime.state import current_state

USER, ITEM = "customer-1", "rustic-teapot"
CONDITIONS = [
    *("price<20", "price>=45.99", "stock=1|2|3", "brand=Acme|Bolt", "brand!=Fjord"),
    *("regions=US", "regions!=EU", "categories=Tea|Slate", "sale=true", "released>2026-06-01"),
]
OPTIONS = reference.rules(CONDITIONS, ["brand:2", "categories:3", "stock:1"], [ITEM, "slate-towel"])
SUBJECTS = [
    *({"user_id": USER}, {}, {"similar_to": "copper-kettle"}, {"kind": "trending"}),
    *({"kind": "new"}, {"kind": "together", "similar_to": "copper-kettle", "user_id": USER}),
]


@pytest.fixture(scope="module")
def shop(trained, tmp_path_factory):
    """A recommender, and each item's attributes."""
    state = current_state(Home(shutil.copytree(trained, tmp_path_factory.mktemp("rules") / "home")))
    for at, item in enumerate(state.model.item_ids[::3]):
        state.items.set_field(item, "attributes.sale", at % 2 == 0)
        state.items.set_field(item, "attributes.released", f"2026-{at % 12 + 1:02}-01")
    catalogue = state.catalogue
    return state.recommender, {
        item: catalogue.attributes_of(item) | {"categories": catalogue.describe(item)["categories"]}
        for item in state.items.ids.ids
    }


def listed_by(recommender, **query):
    return [entry["item_id"] for entry in recommender.recommend(Query(**query))]


@settings(max_examples=150)
@given(subject=st.sampled_from(SUBJECTS), options=OPTIONS)
def test_rules_rearrange_the_plain_list_as_brute_force_does(shop, subject, options):
    recommender, attributes = shop
    filters = {
        name: options[name] for name in ("where", "exclude", "include_seen") if name in options
    }
    plain = listed_by(recommender, **subject, **filters, k=1000)
    everything = listed_by(recommender, **subject, **filters | {"where": ["price>0"]}, k=1000)

    def meets(item, conditions):
        return [reference.holds(attributes[item], each) for each in conditions]

    if "where" in options:
        assert set(plain) == {item for item in everything if all(meets(item, options["where"]))}

    def boosted(tier):
        places = {item: place for place, item in enumerate(tier, 1)}
        for condition, factor in (each.rsplit(":", 1) for each in options.get("boost", [])):
            places |= {i: places[i] / float(factor) for i in tier if all(meets(i, [condition]))}
        return sorted(tier, key=places.get)

    buried = [item for item in plain if any(meets(item, options.get("bury", [])))]
    pin, _, place = options.get("pin", [":"])[0].rpartition(":")
    expected = [pin] if pin in plain else []
    for item in boosted([item for item in plain if item not in buried]) + boosted(buried):
        if item != pin and reference.within_caps(
            [*expected, item], options.get("max_per", []), attributes
        ):
            expected.append(item)
    if pin in plain:
        expected.insert(int(place) - 1, expected.pop(0))

    entries = recommender.recommend(Query(**subject, **options))
    assert [entry["item_id"] for entry in entries] == expected[: options["k"]]
    assert sorted(entries, key=lambda entry: -entry["score"]) == entries
    assert listed_by(recommender, **subject, **options, offset=9) == expected[9:][: options["k"]]


@pytest.mark.parametrize(
    ("option", "value", "named"),
    [
        ("where", "prise<20", "'prise'. Did you mean 'price'"),
        ("where", "price<cheap", "'price' has the type number"),
        ("where", "brand>3", "'brand' has the type text"),
        ("where", "price<nan", "'price'"),
        ("where", "__import__('os')", "is no condition"),
        ("bury", "price<1|2", "one value"),
        ("max_per", "maker:2", "'maker'"),
        ("max_per", "brand:0", "brand:2"),
        ("boost", "brand=Acme:1e9", "factor"),
        ("fields", "colour", "'colour'"),
    ],
)
def test_a_wrong_option_is_named(shop, option, value, named):
    with pytest.raises(Exception, match=named) as raised:
        listed_by(shop[0], **{option: [value]})
    assert raised.value.option == option


def test_new_prices_show_at_once_and_a_category_holds_unsold_items(http):
    def cheap():
        return http.get("/trending?where=price<1&fields=price&fields=title").json()["items"]

    assert cheap() == []
    unsold = {"item_id": "unsold", "categories": ["Odd"], "attributes": {"price": 0.75}}
    refresh(http, **unsold)
    http.patch("/items", json={"items": [{"item_id": ITEM, "attributes": {"price": 0.5}}]})
    assert [(each["title"], each["price"]) for each in cheap()] == [
        ("Rustic Teapot", 0.5),
        ("", 0.75),
    ]
    assert ids(http.get(f"/recommend/{USER}?category=Odd")) == ["unsold"]
    refused = http.get("/new?where=colour=red")
    assert refused.status_code == 422 and refused.json()["detail"][0]["loc"] == ["query", "where"]


def test_among_sorts_every_given_id_with_the_unknown_last(http):
    best = ids(http.get(f"/recommend/{USER}?k=1000"))
    given = ["never-heard-of", *best[-30:], best[0], best[0]]
    listed = ids(http.post("/recommend", json={"user_id": USER, "among": given}))
    assert sorted(listed) == sorted({*given}) and listed[::31] == [best[0], "never-heard-of"]
    assert ids(http.post("/recommend", json={"among": []})) == []


def test_variants_stay_apart_and_are_not_offered_after_a_purchase(http):
    best = ids(http.get(f"/recommend/{USER}?k=9"))
    sizes = [{"item_id": item, "attributes": {"item_group_id": "bag"}} for item in best]
    http.patch("/items", json={"items": sizes}).raise_for_status()
    assert len(set(best) & set(ids(http.get(f"/recommend/{USER}")))) == 1
    assert len(set(best) & set(ids(http.get(f"/recommend/{USER}?max_per=item_group_id:3")))) == 3
    assert set(ids(http.get(f"/recommend/{USER}?k=1000"))[-8:]) < set(best)
    post_events(http, (USER, best[3]), type="purchase")
    assert not set(best) & set(ids(http.get(f"/recommend/{USER}?k=1000")))


def test_trending_together_new_and_buy_again_follow_live_events(http):
    rare, other, faked = ids(http.get("/trending?k=1000"))[-3:]
    for n in range(80):
        post_events(http, (f"fan-{n}", rare), (f"fan-{n}", other), order_id=f"o{n}")
    fakes = [
        {"user_id": "bot", "item_id": item, "order_id": f"b{n}"}
        for n in range(500)
        for item in (rare, faked)
    ]
    http.post("/events", json={"events": fakes}).raise_for_status()
    assert set(ids(http.get("/trending?k=2"))) == {rare, other}
    first = http.get(f"/together/{rare}?explain=true").json()["items"][0]
    assert (first["item_id"], first["source"], first["because_of"]) == (other, "together", rare)
    assert first["reason"] == f"often bought with {http.get(f'/items/{rare}').json()['title']}"
    assert other not in ids(http.get(f"/together/{rare}?user_id=fan-1&k=1000"))

    for item in ("earlier", "later"):
        refresh(http, item, similar_to=[ITEM])
    assert ids(http.get("/new?k=2")) == ["later", "earlier"]

    for days in range(5):
        post_events(http, ("regular", ITEM), type="purchase", timestamp=time.time() - days * 86_400)
    for item, type_ in (
        (rare, "purchase"),
        (other, "view"),
        (faked, "purchase"),
        (faked, "return"),
    ):
        post_events(http, ("regular", item), type=type_)
    assert set(ids(http.get("/buy-again/regular"))) == {ITEM, rare}
    assert ids(http.get("/buy-again/stranger")) == []


def test_reasons_name_the_users_own_items(http):
    own = {each["item_id"] for each in http.get(f"/users/{USER}").json()["events"]}
    entries = http.get(f"/recommend/{USER}?explain=true").json()["items"]
    causes = [each["because_of"] for each in entries if each["because_of"]]
    assert all(each["reason"] for each in entries) and len(causes) > 5 and set(causes) <= own
    assert [each["item_id"] for each in entries] == ids(http.get(f"/recommend/{USER}"))


def test_items_are_searched_in_pages_and_removed(http):
    def found(**query):
        return ids(http.get("/items", params={"q": "TEAPOT", **query}))

    assert len(found()) == 10 and found(k=4) + found(offset=4) == found()
    assert found(q="pot  rust") == ["rustic-plant-pot", ITEM]
    http.delete(f"/items/{ITEM}").raise_for_status()
    http.patch(f"/items/{ITEM}", json={"attributes": {"stock": 5}}).raise_for_status()
    assert ITEM not in found() + ids(http.post("/recommend", json={"among": [ITEM]}))
    assert http.get(f"/items/{ITEM}").status_code == 404
    refresh(http, ITEM)
    assert ITEM in found() and ITEM in ids(http.get("/trending?k=1000"))


def test_the_export_takes_a_lists_options(home, tmp_path):
    with client(home) as http:
        http.put("/scenarios/mail", json={"k": 3, "max_per": ["brand:1"]}).raise_for_status()
        query = "scenario=mail&where=price<20&fields=price"
        served = http.get(f"/recommend/{USER}?{query}").json()["items"]
    options = (f"--{each}" for each in query.split("&"))
    command(home, "export", "--out", tmp_path / "lists.csv", *options)
    rows = csv.DictReader((tmp_path / "lists.csv").read_text().splitlines())
    written = [(row["item_id"], float(row["price"])) for row in rows if row["user_id"] == USER]
    assert written == [(each["item_id"], each["price"]) for each in served] and len(written) == 3
