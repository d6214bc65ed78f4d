"""Random runs of every operation, against a reference that is only sets and lists."""

import shutil
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from rich.progress import Progress
from starlette.testclient import TestClient

from tests import reference_lists as reference
from tests.harness import eventually, ids, post_events, refresh, write_csv
from tests.in_process import LastingFitter
from ucc.commands import training
from ucc_service.api.app import create_app
from ucc_service.home import Home
from ucc_service.releases import promotion
from ucc_service.runtime.event_types import change_effects
from ucc_service.store.store import Store
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.train import Plan

PLAN = Plan("fast", {"dim": 8, "steps": 2, "student_steps": 1, "validate": False})
USERS = ["u0", "u1", "a/b", "50% off", "пётр", "newcomer"]
EVERYTHING = "has seen everything"
NEW_ITEMS = ["n/1", "100%", "two words", "茶"]
ITEMS = ["i0", "i1", "i2", "i15", *NEW_ITEMS]
users, items = st.sampled_from(USERS), st.sampled_from(ITEMS)

# Each type as a shop might spell it, and for an undo the types that it takes back.
LIKES = ["Purchase", "addToCart", "interaction"]
UNDOS = {
    "Order Refunded": ["Purchase", "interaction"],
    "remove_from_cart": ["addToCart"],
    "undo": LIKES,
}
TYPES = [*LIKES, *UNDOS, "dislike", "own", "impression"]
typed = st.tuples(st.sampled_from(TYPES), st.sampled_from([0, 1, 2]))

ATTRIBUTES = st.fixed_dictionaries(
    {},
    optional={
        "price": st.sampled_from([5, 12.5, 40, None]),
        "brand": st.sampled_from(["acme", "bolt", None]),
        "regions": st.sampled_from([["EU"], ["EU", "US"], None]),
    },
)
CONDITIONS = ["price<10", "price>=12.5", "brand=acme|bolt", "brand!=acme", "regions=US"]
OPTIONS = reference.rules(CONDITIONS, ["brand:1", "regions:2"], ITEMS)
ROUTES = ["recommend", "trending", "new", "together", "similar", "buy-again", "among"]


def first_attributes(number):
    brand, regions = ["acme", "bolt", "cove"][number % 3], [["EU"], ["US", "UK"]][number % 2]
    return {"price": 1 + number % 20, "brand": brand, "regions": regions}


def standing(events, impression):
    """From one user's (item, type, quantity) events: the items liked, seen, disliked and bought."""
    likes, seen, disliked = [], set(), set()
    for item, type_, quantity in events:
        if type_ in LIKES:
            likes.append([item, type_, quantity or 1])
            disliked.discard(item)
        elif type_ == "own" or (type_, impression) == ("impression", "seen"):
            seen.add(item)
        elif type_ == "dislike":
            likes = [like for like in likes if like[0] != item]
            disliked.add(item)
        elif type_ in UNDOS:
            matching = [like for like in likes if like[0] == item and like[1] in UNDOS[type_]]
            if matching:
                matching[-1][2] -= quantity or matching[-1][2]
            likes = [like for like in likes if like[2]]
    liked = {like[0] for like in likes}
    return liked, liked | seen, disliked, {like[0] for like in likes if like[1] != "addToCart"}


@dataclass(frozen=True)
class Trained:
    users: frozenset
    items: frozenset


class Shop(RuleBasedStateMachine):
    def __init__(self, template, pairs):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.home = Home(Path(shutil.copytree(template, self.folder / "home")))
        self.store = Store(self.home)
        self.events, self.impression = defaultdict(list), "ignore"
        for user, item in pairs:
            self.events[user].append((item, "interaction", 0))
        self.hidden, self.similar_to = set(), {}
        self.rare = {f"i{n}" for n in range(12)}
        self.models, self.held = [self._trained_now()], False
        self.attributes = defaultdict(dict)
        self.start()
        self._set_attributes({f"i{n}": first_attributes(n) for n in range(30)})

    def start(self):
        self.http = TestClient(
            create_app(self.home), headers={"Authorization": "Bearer key"}
        ).__enter__()

    def teardown(self):
        self.http.__exit__(None, None, None)
        self.store.close()
        shutil.rmtree(self.folder)

    @property
    def history(self):
        """By user, the items that they like."""
        liked = {user: standing(events, self.impression)[0] for user, events in self.events.items()}
        return {user: items for user, items in liked.items() if items}

    def _trained_now(self):
        return Trained(frozenset(self.history), frozenset().union(*self.history.values()))

    def _with_vectors(self):
        live = self.models[-1]
        with_taste = [
            seen for user, seen in self.history.items() if user in live.users or seen & live.items
        ]
        by_likeness = {item for item, other in self.similar_to.items() if other in live.items}
        return live.items.union(by_likeness, *with_taste)

    def _await_swap(self):
        eventually(lambda: self.http.get("/readyz").json()["model"] == self.store.release().model)

    @rule(user=users, item=items, events=st.lists(typed, min_size=1, max_size=3))
    def post(self, user, item, events):
        for type_, quantity in events:
            quantity = min(quantity, 1) if type_ in UNDOS else quantity
            counted = {"quantity": quantity} if quantity else {}
            post_events(self.http, (user, item), type=type_, timestamp=time.time(), **counted)
            self.events[user].append((item, type_, quantity))
        _, seen, disliked, _ = standing(self.events[user], self.impression)
        listed = ids(self.http.get(f"/recommend/{quote(user, safe='')}?k=100"))
        assert not (seen | disliked) & set(listed)

    @rule(effect=st.sampled_from(["seen", "ignore"]))
    def change_an_effect(self, effect):
        change_effects(self.store, {"Impression": effect})
        self.impression = effect

    @rule(item=items, first_users=st.lists(users, max_size=2), like_another=st.booleans())
    def cold_refresh(self, item, first_users, like_another):
        first_users = [
            user for user in first_users if all(event[0] != item for event in self.events[user])
        ]
        refresh(self.http, item, user_ids=first_users, similar_to=["i20"] if like_another else None)
        for user in dict.fromkeys(first_users):
            self.events[user].append((item, "interaction", 0))
        if like_another:
            self.similar_to[item] = "i20"

    @rule(item=items, hidden=st.booleans())
    def hide(self, item, hidden):
        self.http.patch(
            f"/items/{quote(item, safe='')}", json={"hidden": hidden}
        ).raise_for_status()
        (self.hidden.add if hidden else self.hidden.discard)(item)

    @rule(item=st.sampled_from(ITEMS[:4]), attributes=ATTRIBUTES.filter(bool))
    def edit(self, item, attributes):
        self._set_attributes({item: attributes})

    def _set_attributes(self, by_item):
        edits = [{"item_id": item, "attributes": each} for item, each in by_item.items()]
        self.http.patch("/items", json={"items": edits}).raise_for_status()
        for item, attributes in by_item.items():
            self.attributes[item] |= attributes

    @rule(user=users, options=OPTIONS, as_scenario=st.booleans())
    def ask_every_route(self, user, options, as_scenario):
        for route in ROUTES:
            self._ask(route, user, options, as_scenario)

    def _ask(self, route, user, options, as_scenario):
        _, seen, disliked, bought = standing(self.events[user], self.impression)
        eligible = self._with_vectors()
        # Whether a new item with no vector ends a filtered list is tested with the catalogue.
        options = options | {
            "exclude": [*options.get("exclude", ()), *{*NEW_ITEMS} - eligible, "none"]
        }
        kept_off = {*options["exclude"], *disliked}
        if route == "buy-again":
            eligible = bought
        elif route == "among":
            eligible = {f"i{n}" for n in range(0, 30, 2)}
        if route != "buy-again" and not options.get("include_seen"):
            kept_off |= seen
        if route in ("together", "similar"):
            kept_off.add("i1")
        eligible = {
            item
            for item in eligible - kept_off - self.hidden
            if all(reference.holds(self.attributes[item], c) for c in options.get("where", ()))
        }
        if as_scenario:
            self.http.put("/scenarios/page", json=options).raise_for_status()
        given = {"scenario": "page"} if as_scenario else options
        listed = self._listed(route, user, given)
        reference.check_rules(listed, eligible, options, self.attributes)
        page = self._listed(route, user, given | {"offset": 1, "k": 2})
        assert page == listed[1:3]

    def _listed(self, route, user, options):
        if route == "among":
            body = {"user_id": user, "among": [f"i{n}" for n in range(0, 30, 2)], **options}
            return ids(self.http.post("/recommend", json=body))
        if route in ("recommend", "buy-again"):
            return ids(self.http.get(f"/{route}/{quote(user, safe='')}", params=options))
        path = f"/{route}/i1" if route in ("together", "similar") else f"/{route}"
        return ids(self.http.get(path, params={"user_id": user, **options}))

    @rule(item=st.sampled_from(["i0", "i15"]))
    def ask_for_an_audience(self, item):
        reply = self.http.get(f"/audience/{item}?k=100").raise_for_status().json()
        audience = [each["user_id"] for each in reply["users"]]
        assert len(set(audience)) == len(audience) > 0
        for user in audience:
            _, seen, disliked, _ = standing(self.events[user], self.impression)
            assert self.events[user] and item not in seen | disliked

    @rule(user=users)
    def look_up(self, user):
        stored = self.http.get(f"/users/{quote(user, safe='')}").json()["events"]
        assert sorted(each["item_id"] for each in stored) == sorted(e[0] for e in self.events[user])

    @rule(customer=users, item=items)
    def log_in(self, customer, item):
        visitor = f"visitor {time.time_ns()}"
        post_events(self.http, (visitor, item), type="Purchase", timestamp=time.time())
        self.http.post("/users/merge", json={"from": visitor, "into": customer}).raise_for_status()
        self.events[customer].append((item, "Purchase", 0))

    @rule(user=users)
    def erase(self, user):
        self.http.delete(f"/users/{quote(user, safe='')}").raise_for_status()
        self.events.pop(user, None)
        self.models = [replace(model, users=model.users - {user}) for model in self.models]
        assert (
            self.http.get(f"/recommend/{quote(user, safe='')}").json()["items"][0]["source"]
            != "personal"
        )

    @rule()
    def retrain(self):
        training.train_and_publish(self.home, training.Request(plan=PLAN, keep=99))
        if self.held:
            assert self.store.release().model != self.store.release().data
            promotion.promote(self.home, self.store, None)
        self.models.append(self._trained_now())
        self.held = False
        self._await_swap()

    @precondition(lambda self: len(self.models) > 1)
    @rule()
    def rollback(self):
        promotion.rollback(self.home, self.store)
        self.models.pop()
        self.held = True
        self._await_swap()

    @rule()
    def compact(self):
        promotion.prune(self.home, self.store, keep=99)

    @rule()
    def restart(self):
        before = self._lists()
        self.http.__exit__(None, None, None)
        self.start()
        assert self._lists() == before

    def _lists(self):
        return [
            self.http.get(f"/recommend/{quote(user, safe='')}").json()["items"] for user in USERS
        ]

    @invariant()
    def lists_hold_exactly_what_is_eligible(self):
        expected = self._with_vectors()

        def has_settled():
            self.http.post("/items/cold-refresh").raise_for_status()
            replies = {
                item: self.http.get(f"/items/{quote(item, safe='')}").json() for item in ITEMS
            }
            shown = {item for item, reply in replies.items() if reply.get("recommendable")}
            waiting = self.http.app.worker.live.state.waiting
            return shown == (expected - self.hidden) & set(ITEMS) and not waiting

        eventually(has_settled, seconds=20)
        for user in [*USERS, EVERYTHING]:
            _, seen, disliked, _ = standing(self.events[user], self.impression)
            unseen = expected - self.hidden - seen - disliked
            for query, eligible in [
                ({"k": 3}, unseen),
                ({"k": 60, "include_seen": True}, expected - self.hidden - disliked),
                ({"k": 200, "exclude": ["i1", "茶"]}, unseen - {"i1", "茶"}),
                ({"k": 20, "category": "rare"}, unseen & self.rare),
            ]:
                listed = ids(self.http.get(f"/recommend/{quote(user, safe='')}", params=query))
                assert len(set(listed)) == len(listed) == min(query["k"], len(eligible))
                assert set(listed) <= eligible


@pytest.mark.parametrize(("size", "runs", "steps"), [(30, 8, 30), (50_000, 2, 8)])
def test_the_service_agrees_with_the_reference(size, runs, steps, tmp_path, monkeypatch):
    monkeypatch.setenv("UCC_ADMIN_KEY", "key")
    fitter = LastingFitter("cpu", Progress(disable=True))
    monkeypatch.setattr(training, "Fitter", lambda *_: fitter)
    everything = [f"i{n}" for n in range(size)]
    pairs = [(f"filler{n // 10}", item) for n, item in enumerate(everything)]
    pairs += [(user, f"i{n + step}") for n, user in enumerate(USERS[:-1]) for step in (0, 7)]
    pairs += [(EVERYTHING, item) for item in everything[:30]]
    rows = [(user, item, "rare" if item in everything[:12] else "") for user, item in pairs]
    file = write_csv(tmp_path / "orders.csv", "user_id,item_id,category", rows)
    try:
        training.train_and_publish(Home(tmp_path / "home"), training.Request(file, plan=PLAN))
        limits = settings(
            max_examples=runs, stateful_step_count=steps, suppress_health_check=list(HealthCheck)
        )
        run_state_machine_as_test(lambda: Shop(tmp_path / "home", pairs), settings=limits)
    finally:
        Fitter.close(fitter)
