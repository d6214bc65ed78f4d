"""Variants, the verdict, and results through a real server."""

from collections import Counter

import numpy as np
import pytest

from tests.experiment_runs import daily_lifts, first_call, sample_of
from tests.harness import eventually, ids, refresh, serve
from tests.visitors import EXPERIMENT, Visitors
from ucc_service.home import Home
from ucc_service.releases.promotion import promote
from ucc_service.results.experiments import Experiment
from ucc_service.results.lift import lift
from ucc_service.store.backup import backup, restore
from ucc_service.store.store import Store


def clickers(users, active, clicks=1):
    return sample_of([clicks] * active + [0] * (users - active))


def test_equal_variants_are_seldom_called_different_under_daily_looks():
    calls = Counter(first_call(daily_lifts(seed, 3000, 0))[0] for seed in range(200))
    assert calls["better"] + calls["worse"] <= 0.07 * 200


def test_a_lift_of_a_fifth_is_found_and_its_interval_holds_it():
    runs = [list(daily_lifts(seed, 10_000, 0.2)) for seed in range(50)]
    assert sum(first_call(run)[0] == "better" for run in runs) >= 0.8 * 50
    assert sum(run[-1].low < 0.2 < run[-1].high for run in runs) >= 0.95 * 50


@pytest.mark.parametrize(
    ("control", "variant", "verdict"),
    [
        (clickers(0, 0), clickers(0, 0), "too early"),
        (clickers(50, 1), clickers(50, 49), "too early"),
        (clickers(1000, 0), clickers(1000, 0), "too early"),
        (clickers(1000, 100), clickers(1000, 100).with_user(50_000), "too early"),
        (clickers(1000, 100, clicks=50), clickers(1000, 120, clicks=50), "too early"),
        (clickers(1000, 0), clickers(1000, 200), "better"),
        (clickers(1000, 200), clickers(1000, 0), "worse"),
        (clickers(1000, 1000), clickers(1000, 1000), "no difference"),
        (clickers(100_000, 30_000), clickers(100_000, 30_100), "no difference"),
    ],
)
def test_the_verdict_counts_users_and_not_clicks(control, variant, verdict):
    assert lift(control, variant).verdict == verdict


def test_more_variants_widen_the_interval():
    alone, among_four = (lift(clickers(5000, 500), clickers(5000, 600), n) for n in (1, 4))
    assert among_four.low < alone.low < 600 / 500 - 1 < alone.high < among_four.high


def test_users_are_drawn_by_the_shares_and_afresh_for_each_experiment():
    variants = [{"name": "a", "share": 1}, {"name": "b", "share": 3}]
    first, second = (
        np.array([each.draw(str(user))[1].name == "b" for user in range(10_000)])
        for each in (Experiment(name, {"variants": variants}) for name in ("home", "cart"))
    )
    assert first.mean() == pytest.approx(3 / 4, abs=0.02)
    assert (first & second).mean() == pytest.approx(9 / 16, abs=0.02)


def test_counts_match_the_visitors_own_over_two_workers_and_a_restart(home, request):
    visitors = Visitors()
    with serve(home, "--workers=2") as server:
        server.http.put("/scenarios/home", json=EXPERIMENT).raise_for_status()
        refresh(server.http, "novelty", user_ids=["customer-1", "customer-2"], reach=700)
        eventually(lambda: server.output().count("Application startup complete") == 2)
        server.http.headers["Connection"] = "close"  # so that both workers get visits
        for _ in range(150):
            visitors.visit(server.http)
    visitors.check(request.getfixturevalue("http"))
    assert visitors.total("purchases") and any("new" in key for key in visitors.counts)


def test_a_variant_changes_the_list_and_the_control_is_plain_trending(http):
    variants = [{"name": "control", "kind": "trending"}, {"name": "tea", "category": ["Tea"]}]
    http.put("/scenarios/home", json={"k": 5, "variants": variants}).raise_for_status()
    found = set()
    for user in (f"customer-{number}" for number in range(1, 20)):
        listed = http.get(f"/recommend/{user}?scenario=home")
        found.add(variant := listed.json()["variant"])
        same = (
            f"/recommend/{user}?category=Tea" if variant == "tea" else f"/trending?user_id={user}"
        )
        assert ids(listed) == ids(http.get(f"{same}&k=5"))
    assert found == {"control", "tea"}
    assert "variant" not in http.post("/recommend", json={"scenario": "home"}).json()

    def users():
        return sum(
            each["users"] for each in http.get("/results").json()["experiments"][0]["variants"]
        )

    assert users() == 19
    variants[1]["share"] = 9
    http.put("/scenarios/home", json={"variants": variants}).raise_for_status()
    assert users() == 0

    for wrong in ([variants[0]], [variants[0]] * 2, [variants[0], {"name": "b", "where": ["x<1"]}]):
        assert http.put("/scenarios/home", json={"variants": wrong}).status_code == 422


@pytest.fixture
def on_each_database(database, home):
    """Gives the home's model to a store that starts empty, if it is PostgreSQL."""
    with Store(Home(home), accept_loss=True) as store:
        promote(Home(home), store, None)


def test_backups_hold_results_and_an_erasure_removes_a_users(
    on_each_database, http, home, tmp_path
):
    http.put("/scenarios/home", json=EXPERIMENT).raise_for_status()
    visitors = Visitors()
    for _ in range(30):
        visitors.visit(http)
    visitors.check(http)
    before = http.get("/results").json()

    for user in ("mrs-secret", "mr-secret"):
        listed = http.get(f"/recommend/{user}?scenario=home").json()
    click = {
        "user_id": user,
        "item_id": listed["items"][0]["item_id"],
        "list_id": listed["list_id"],
    }
    http.post("/events", json={"events": [click]}).raise_for_status()
    assert http.get("/results").json()["totals"]["clicks"] == before["totals"]["clicks"] + 1
    with Store(Home(home)) as store:
        backup(Home(home), store, tmp_path / "backup.tar")
    http.get("/recommend/dr-secret?scenario=home")  # not yet flushed
    for user in ("dr-secret", "mrs-secret", "mr-secret"):
        http.delete(f"/users/{user}").raise_for_status()

    def check_that_only_they_are_gone():
        assert http.get("/results").json()["experiments"] == before["experiments"]
        assert not any(b"r-secret" in file.read_bytes() for file in home.glob("log.sqlite*"))

    check_that_only_they_are_gone()
    http.__exit__()
    restore(Home(home), tmp_path / "backup.tar", replace=True)
    http.__enter__()
    check_that_only_they_are_gone()
    http.post("/events", json={"events": [click | {"user_id": "ana"}]}).raise_for_status()
    assert http.get("/results").json()["totals"]["clicks"] == before["totals"]["clicks"] + 1
