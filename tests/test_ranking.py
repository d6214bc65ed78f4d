"""The ranker with a clock, on a made-up shop whose bestsellers keep changing."""

import json
import os
import shutil
from dataclasses import dataclass

import numpy as np
import pytest

from tests.harness import RANKED, ROOT, ids, serve, ucc, write_csv
from ucc_model.bundle.files import read_bundle
from ucc_model.data.events import Event, Events
from ucc_model.data.histories import LONG_HISTORY
from ucc_model.data.ids import erasure_digest
from ucc_model.ranking.query import Query
from ucc_model.ranking.recommender import Recommender
from ucc_model.signals.repeats import IS_OWN
from ucc_model.signals.student import IS_COLD

ITEMS, TASTES, USERS, VISITS, HOUR = 300, 6, 400, 5000, 3600
BEGAN = 1.6e9
ENDED = BEGAN + VISITS * HOUR


def shop_events(rng, visits=range(VISITS)):
    """A visit views anything, and buys what is in fashion, something to taste and its partner."""
    for visit in visits:
        user, time = int(rng.integers(USERS)), BEGAN + visit * HOUR
        fashion = np.random.default_rng(visit // 150).integers(ITEMS, size=4)
        to_taste = rng.integers(ITEMS // TASTES) * TASTES + user % TASTES
        taken = [(to_taste, "purchase"), (rng.integers(ITEMS), "view")]
        taken += [((to_taste + ITEMS // 2) % ITEMS, "purchase"), (rng.choice(fashion), "purchase")]
        yield from (Event(f"u{user}", f"i{item}", type_, time) for item, type_ in taken)


def write_events(path, events):
    return write_csv(path, "user_id,item_id,type,timestamp", (event[:4] for event in events))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A home. Two of its rows have absurd times."""
    folder = tmp_path_factory.mktemp("shop")
    absurd = [Event("u1", "i1", "purchase", 5.0), Event("u2", "i2", "purchase", 4102444800.0)]
    file = write_events(folder / "events.csv", [*shop_events(np.random.default_rng(0)), *absurd])
    ucc("train", file, *RANKED, "--home", folder / "home")
    return folder / "home"


@pytest.fixture
def recommender(shop):
    return Recommender(read_bundle(next(shop.glob("models/*"))))


def top(recommender, k=20, **query):
    return [entry["item_id"] for entry in recommender.recommend(Query(k=k, **query))]


def rush(item, users=60, time=ENDED):
    return Events.of(Event(f"fan{user}", item, "purchase", time + user) for user in range(users))


def test_the_report_beats_each_simple_list_and_is_what_the_next_visits_get(shop, tmp_path):
    report = json.loads(next(shop.glob("models/*/report.json")).read_text())
    recall = {name: each["recall"]["value"] for name, each in report["scores"].items()}
    served = recall.pop("served")
    assert served > 1.1 * max(recall.values()) and "is worth serving" in report["verdict"]
    assert report["situations"].keys() >= {"known users", "baskets", "repeats"}
    assert len(report["decay"]) == 4 and report["signals"]["trend"] > 0.05
    assert report["type_weights"]["purchase"] > 2 * report["type_weights"]["view"]

    later = shop_events(np.random.default_rng(1), range(VISITS, VISITS + 600))
    file = write_events(tmp_path / "later.csv", later)
    found = json.loads(ucc("evaluate", file, "--json", "--home", shop).stdout)
    assert found["protocol"] == report["protocol"] == "replay in time"
    assert found["recall"]["value"] == pytest.approx(served, rel=0.3)


def test_a_user_who_came_back_long_ago_is_asked_as_of_then(shop, tmp_path):
    history = list(shop_events(np.random.default_rng(0)))
    # Strangers who bought what was in fashion, far into each of the early fashions.
    wanted = [history[4 * visit + 3] for visit in range(100, 3000, 150)]
    strangers = [each._replace(user_id=f"s{n}") for n, each in enumerate(wanted)]
    file = write_events(tmp_path / "then.csv", strangers)
    found = json.loads(ucc("evaluate", file, "--json", "--home", shop).stdout)
    assert "as of their return" in found["protocol"] and found["recall"]["value"] > 0.7


@pytest.mark.parametrize("time", [ENDED + 30 * 86_400, 0.0, 4102444800.0])
def test_a_rush_makes_a_trend_whatever_the_wall_clock_says(recommender, time):
    quiet, on_time = top(recommender, k=ITEMS)[-1], Recommender(recommender.model)
    recommender.add_events(rush(quiet, time=time))
    on_time.add_events(rush(quiet))
    assert quiet in top(recommender, k=30)
    assert top(recommender) == top(on_time)


def test_an_untrained_item_is_ranked_once_it_has_earned_it(recommender):
    recommender.add_events(rush("novelty", users=3))
    assert "novelty" not in top(recommender, k=1000)
    recommender.add_events(rush("novelty"))
    assert "novelty" in top(recommender)


def test_a_bonus_leaves_the_users_own_items_alone(recommender):
    pool = recommender.pool(Query("u1", include_seen=True))
    ranker = recommender.model.ranker
    gains = ranker.with_bonus(2.0, IS_COLD, unless=IS_OWN).score(pool.table) - ranker.score(
        pool.table
    )
    is_cold, is_own = (pool.table[ranker.features.index(name)] > 0 for name in (IS_COLD, IS_OWN))
    assert (is_cold & is_own).any() and np.allclose(gains, 2.0 * (is_cold & ~is_own), atol=1e-3)


def test_one_bot_or_one_bulk_order_makes_no_trend(recommender):
    quiet = top(recommender, k=ITEMS)[-30:]
    bot = (Event("bot", quiet[n % 3], "purchase", ENDED + n * HOUR) for n in range(20_000))
    bulk = (Event("wholesaler", item, "purchase", ENDED, "1", 500) for item in quiet * 50)
    recommender.add_events(Events.of([*bot, *bulk]))
    assert not set(quiet) & set(top(recommender, k=3))


def test_buy_again_puts_first_what_is_in_fashion(recommender):
    assert set(recommender.model.repeat_ranker.signals) == {"repeats", "trend"}
    own = top(recommender, k=ITEMS, user_id="u1", kind="buy-again")
    recommender.add_events(rush(own[-1]))
    now = top(recommender, k=ITEMS, user_id="u1", kind="buy-again")
    assert set(now) == set(own) and now.index(own[-1]) < len(own) / 4


def test_a_long_history_stays_in_order_between_reads_and_ends_with_its_erasure(recommender):
    rng, histories = np.random.default_rng(0), recommender.histories
    times = histories.entries["time"][histories.of_user("u1")].tolist()
    for count in (LONG_HISTORY, 1, 300):
        times += (new := rng.uniform(BEGAN, ENDED, count).tolist())
        recommender.add_events(Events.of(Event("u1", "i1", "view", time) for time in new))
        assert histories.entries["time"][histories.of_user("u1")].tolist() == sorted(times)
    recommender.erase(erasure_digest("u1"))
    recommender.add_events(Events.of([Event("u1", "i2", "view", ENDED)]))
    assert [histories.event_at(entry).item_id for entry in histories.of_user("u1")] == ["i2"]


def test_a_customers_cart_moves_their_list(recommender):
    partners = 0
    for user in range(40):
        unseen = top(recommender, k=ITEMS, user_id=f"u{user}")[20:]
        item = next(each for each in unseen if int(each[1:]) < ITEMS // 2)
        partner = f"i{int(item[1:]) + ITEMS // 2}"
        with_cart = top(recommender, k=10, user_id=f"u{user}", basket=[item, "i299"])
        partners += partner in with_cart
    assert partners >= 20


def test_lists_do_not_depend_on_how_events_are_batched(shop):
    model = read_bundle(next(shop.glob("models/*")))
    at_once, one_by_one = Recommender(model), Recommender(model)
    events = list(shop_events(np.random.default_rng(2), range(VISITS, VISITS + 100)))
    events = [e._replace(item_id="novelty") if n % 9 == 0 else e for n, e in enumerate(events)]
    at_once.add_events(Events.of(events))
    for event in events:
        one_by_one.add_events(Events.of([event]))
        top(one_by_one, user_id=event.user_id)
    for user in range(20):
        query = Query(f"u{user}", now=ENDED)
        assert at_once.recommend(query) == one_by_one.recommend(query)


def test_a_bundle_opens_although_a_field_was_added(shop, monkeypatch):
    from ucc_model.bundle import parts

    @dataclass(frozen=True)
    class Later(parts.Model):
        added: int = 7

    monkeypatch.setattr(parts, "Model", Later)
    assert read_bundle(next(shop.glob("models/*"))).added == 7


TOY_SIGNAL = """
import numpy as np

from ucc_model.ranking.signal import Proposal, Signal


class Sequel(Signal):
    name = "sequel"
    features = ("is_sequel",)

    def propose(self, request):
        ids = self.items.ids
        rows = np.array(ids.find(ids.ids[row] + "-2" for row in request.profile.items), np.int64)
        rows = rows[request.allowed[rows]]
        return Proposal(rows, lambda pool: np.isin(pool, rows)[None].astype(np.float32))
"""


def test_a_signal_in_one_new_file_shows_over_http_in_the_export_and_in_the_report(
    recommender, tmp_path
):
    top(recommender)  # so that the compiled loops are there to be copied
    package = shutil.copytree(ROOT / "model" / "ucc_model", tmp_path / "code" / "ucc_model")
    (package / "signals" / "sequel.py").write_text(TOY_SIGNAL)
    env = {"PYTHONPATH": os.pathsep.join([str(package.parent), os.environ.get("PYTHONPATH", "")])}
    # No two readers share a pair of books, so no other signal can know what belongs together.
    rows = [(f"reader{n}", f"book{n}{part}") for n in range(900) for part in ("", "-2")]
    rows += [(f"other{n}", f"book{n}-2") for n in range(900)]
    rows += [(f"reader{n}", f"classic{n % 3}") for n in range(900)] + [("ana", "book7")]
    rows = [row for row in rows if row != ("reader7", "book7-2")]
    home, file = tmp_path / "home", write_csv(tmp_path / "reads.csv", "user_id,item_id", rows)
    ucc("train", file, *RANKED, "--home", home, env=env)

    report = json.loads(next(home.glob("models/*/report.json")).read_text())
    served, student = (report["scores"][name]["recall"]["value"] for name in ("served", "student"))
    assert "sequel" in report["signals"] and served > student + 0.1
    assert "sequel" in next(home.glob("models/*/report.html")).read_text()
    ucc("export", "--out", tmp_path / "lists.csv", "--home", home, env=env)
    assert "\nana,book7-2," in (tmp_path / "lists.csv").read_text()
    with serve(home, env=env) as server:
        assert "book7-2" in ids(server.http.get("/recommend/ana?k=5"))
    assert "signal 'sequel'" in ucc("serve", "--home", home, fails=True).stderr
