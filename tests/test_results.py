"""Lists' ids, their counts, and the crediting of clicks and purchases."""

import time

from hypothesis import given
from hypothesis import strategies as st

from tests.harness import ids
from ucc_service.home import Home
from ucc_service.results.counts import DAY
from ucc_service.results.list_ids import LATER, PLACES, SOURCES, Label, ListIds, source_codes

NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)


def send(http, *events):
    reply = http.post("/events", json={"events": list(events)})
    assert reply.json() == {"accepted": len(events), "ignored": 0}


def event(listed, place, type_="click", user_id="ana", **more):
    item_id = listed["items"][place - 1]["item_id"]
    return {
        "user_id": user_id,
        "item_id": item_id,
        "type": type_,
        "list_id": listed["list_id"],
    } | more


def earned(http):
    totals = http.get("/results").json()["totals"]
    return totals["clicks"], totals["purchases"], totals["value"]


def issued_earlier(http, listed, seconds):
    """The same list, under the id that the service would have given it back then."""
    entries, list_ids = listed["items"], http.app.worker.tracker.ids
    list_id = list_ids.issue(entries, source_codes(entries), Label(), 0, time.time() - seconds)
    return listed | {"list_id": list_id}


@given(st.integers(0, 130), st.integers(0, 300), st.builds(Label, NAMES, NAMES, NAMES), st.data())
def test_an_id_gives_back_each_place_and_no_changed_id_is_read(length, offset, label, data):
    entries = [{"item_id": f"é{at}", "source": SOURCES[at % len(SOURCES)]} for at in range(length)]
    list_ids = ListIds(b"secret")
    list_id = list_ids.issue(entries, source_codes(entries), label, offset, 1e9)

    served = list_ids.read(list_id)
    assert (served.label, served.time) == (label, 1e9)
    for at, entry in enumerate(entries):
        source = entry["source"] if at < PLACES else "other"
        assert served.find(entry["item_id"]) == (min(offset + at + 1, LATER), source)
    assert (served.find("stranger") is None) == (length <= PLACES)

    at = data.draw(st.integers(0, len(list_id) - 1))
    changed = list_id[:at] + data.draw(st.text(max_size=2)) + list_id[at + 1 :]
    assert changed == list_id or list_ids.read(changed) is None
    assert ListIds(b"another").read(list_id) is None


def test_a_purchase_goes_to_the_last_click_within_a_week(http):
    listed, now = http.get("/recommend/customer-1?k=5").json(), time.time()
    old = issued_earlier(http, listed, 9 * DAY)
    bought = {"type_": "Order Completed", "list_id": None}
    send(http, event(old, 1, timestamp=now - 9 * DAY), event(old, 2, timestamp=now - 9 * DAY))
    send(http, event(listed, 1, **bought, value=5, timestamp=now - 3 * DAY))
    send(http, event(listed, 2, **bought, value=100, timestamp=now - DAY))
    assert earned(http) == (2, 1, 5)

    send(http, event(listed, 1), event(listed, 1, "cart"), event(listed, 3, "impression"))
    for _ in range(2):  # the second is a retry
        send(http, event(listed, 1, **bought, value=20), event(listed, 4, "purchase", value=0.5))
    send(http, event(listed, 1, **bought, user_id="bo"), event(listed, 1, "return"))
    by_day = http.get("/results?by=day&by=place").json()["results"]
    assert [
        (row["place"], row["shown"], row["clicks"], row["purchases"], row["value"])
        for row in by_day
    ] == [
        *((1, 0, 1, 1, 5), (2, 0, 1, 0, 0)),
        *((1, 1, 1, 1, 20), (2, 1, 0, 0, 0), (3, 1, 0, 0, 0), (4, 1, 0, 1, 0.5), (5, 1, 0, 0, 0)),
    ]
    assert http.get("/results?days=2").json()["totals"]["clicks"] == 1

    # The shop's orders may arrive before its clicks.
    recent = issued_earlier(http, listed, 600)
    send(http, event(recent, 5, **bought, value=1000, timestamp=now - 100))
    send(http, event(recent, 5, timestamp=now - 500))
    assert earned(http) == (4, 4, 1025.5)


def test_a_forged_or_stale_id_credits_nothing_and_loses_no_event(http):
    listed = http.get("/recommend/customer-1").json()
    other = http.get(
        "/recommend/customer-1", params={"exclude": ids(http.get("/recommend/customer-1"))}
    )
    wrong = [
        "",
        "x",
        "é",
        "a\0b",
        "A" * 5000,
        7,
        [],
        listed["list_id"][:-4],
        other.json()["list_id"],
    ]
    wrong.append(issued_earlier(http, listed, DAY + 60)["list_id"])
    clicks = [
        event(listed, at + 1, user_id="customer-1", list_id=id_) for at, id_ in enumerate(wrong)
    ]
    send(http, *clicks)
    assert earned(http) == (0, 0, 0)
    assert not {each["item_id"] for each in clicks} & set(ids(http.get("/recommend/customer-1")))


def test_counts_wait_out_a_locked_store(http, home, monkeypatch):
    monkeypatch.setattr("ucc_service.store.databases.WAIT_SECONDS", 0.05)
    with Home(home).lock("log"):
        assert len(ids(http.get("/recommend/customer-1?k=150"))) == 150
        assert http.get("/results").json()["totals"]["lists"] == 0
    assert ids(http.get("/recommend/customer-1?category=none")) == []
    totals = http.get("/results").json()["totals"]
    assert (totals["lists"], totals["shown"]) == (2, 150)
