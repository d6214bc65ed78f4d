"""What a release stored serves and retrains with all that it held. Never remake these files.

Each folder has a home and its backup, with events, a hide, a title, refreshed items, a seen rule
and the erasure of u5. `lists.json` has the lists that its release gave. From format 2 on there
are also a ranker with a clock, orders, attributes, a scenario and a credited click.
"""

import json
import shutil

import pytest

from tests.harness import ROOT, ids, post_events
from tests.in_process import client, command

STORED = sorted((ROOT / "tests" / "stored").iterdir())
REFRESHED = {"novelty", "i20"}
WITH_LIVE_EVENTS = {"newcomer", "u1", "u2"}


def assert_all_is_there(http):
    def listed(user):
        return ids(http.get(f"/recommend/{user}?k=100"))

    assert "i3" not in listed("newcomer") and "i20" not in listed("u1")
    assert "novelty" not in listed("u2") + listed("u3")
    assert REFRESHED | {"i3"} <= set(listed("stranger"))
    assert "i4" not in listed("stranger") and http.get("/items/i4").json()["hidden"]
    titles = [http.get(f"/items/{item}").json()["title"] for item in ("novelty", "i1")]
    assert titles == ["Novelty", "Item 1"]
    assert set(listed("u5")) == set(listed("stranger"))
    assert post_events(http, ("u5", "i1"), timestamp="2020-01-01")["ignored"] == 1
    post_events(http, ("long-ago", "i1"), type="Purchase", timestamp="2020-01-01")
    assert "i1" in listed("long-ago")


def assert_all_of_format_2_is_there(http):
    assert ids(http.get("/recommend/stranger?scenario=dear")) == ["i2"]
    assert http.get("/items/i1").json()["attributes"] == {"price": 1.5}
    stored = http.get("/users/u8").json()
    assert len(stored["credits"]) == 1 and stored["events"][0]["order_id"] == "first-8"


@pytest.mark.parametrize("kind", ["home", "backup"])
@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_it_serves_and_retrains_with_all_that_it_held(stored, kind, tmp_path, train):
    home = tmp_path / "home"
    if kind == "home":
        shutil.unpack_archive(stored / "home.tar.gz", tmp_path)
    else:
        command(home, "restore", stored / "backup.tar.gz")
    with client(home) as http:
        for user, then in json.loads((stored / "lists.json").read_text()).items():
            # Refreshed items have places of their own, which a release may give otherwise.
            now = [item for item in ids(http.get(f"/recommend/{user}")) if item not in REFRESHED]
            trained = [item for item in then if item not in REFRESHED]
            if user in WITH_LIVE_EVENTS:  # their lists are scored afresh, by this release's rules
                assert len(set(now[:5]) & set(trained)) >= len(trained) - 1, user
            else:
                assert now[: len(trained)] == trained, user
        assert_all_is_there(http)
    assert "is live" in train(home)
    with client(home) as http:
        assert_all_is_there(http)
        if stored.name != "format-1":
            assert_all_of_format_2_is_there(http)
