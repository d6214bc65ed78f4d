"""New items and new users, through HTTP, with controls.

    python -m benchmarks.cold_items [yelp2018] [gowalla]

1,000 items and 1,000 users are taken out of training. Recall is on the test file.
"""

import http.client
import json
import shutil
import sys
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.common import read, row, save, scratch, split_file, table, timed, train_here
from tests.harness import post_events, refresh, serve
from ucc_model.cold.audience_weights import AudienceWeights
from ucc_model.cold.placement import GENERATED_USERS, place
from ucc_model.data.events import merge
from ucc_model.ranking.query import Query
from ucc_service.home import Home
from ucc_service.runtime.refresh import plan
from ucc_service.runtime.state import live_bundles, load_state
from ucc_service.store.store import Store

HELD, FEWEST_USERS, REVEALED, TIMED = 1000, 5, (1, 3), 50


def by_user(events):
    found = defaultdict(list)
    for user, item in zip(events.user.tolist(), events.item.tolist(), strict=True):
        found[events.user_ids[user]].append(events.item_ids[item])
    return found


def recall(lists, wanted):
    shares = [len(items & set(lists[user])) / len(items) for user, items in wanted.items() if items]
    return float(np.mean(shares))


def lists_over_http(server, users):
    connection, found = http.client.HTTPConnection("127.0.0.1", server.port), {}
    for user in users:
        connection.request("GET", f"/recommend/{user}")
        found[user] = [entry["item_id"] for entry in json.load(connection.getresponse())["items"]]
    return found


def lists_if_placed(home, item_ids, generated_users=GENERATED_USERS, learnt=True):
    """The trained users' lists, with those of a home's items placed again in another way."""
    with Store(Home(home)) as store:
        model, data = live_bundles(Home(home), store)
        model = model if learnt else replace(model, audience=AudienceWeights())
        state = load_state(store, model, data)
    evidence = [plan(state, item_id).evidence for item_id in item_ids]
    placements = place(model, evidence, generated_users) if evidence else []
    for item, placed in zip(state.items.ids.find(item_ids), placements, strict=True):
        state.items.place(item, placed.direction)
        state.recommender.exposure.add(item, placed.direction, placed.audience)
    recommend = state.recommender.recommend
    return {user: [each["item_id"] for each in recommend(Query(user))] for user in model.user_ids}


def split(name):
    """The events to train on, each held item's users in a random order, and newcomers' items."""
    rng, events = np.random.default_rng(0), read(split_file(name, "train"))
    is_newcomer = np.isin(events.user, rng.choice(len(events.user_ids), HELD, replace=False))
    degrees = np.bincount(events.item[~is_newcomer])
    held = rng.choice(np.flatnonzero(degrees >= FEWEST_USERS), HELD, replace=False)
    is_new, users_of = np.isin(events.item, held), {}
    for item in held:
        entries = rng.permutation(np.flatnonzero((events.item == item) & ~is_newcomer))
        users_of[events.item_ids[item]] = [events.user_ids[user] for user in events.user[entries]]
    newcomers = by_user(events.take(is_newcomer & ~is_new))
    return merge([events.take(~is_new & ~is_newcomer)]), users_of, newcomers


def run(name, folder):
    """Prints the rows, and returns the median seconds that one refresh takes."""
    kept, users_of, newcomers = split(name)
    test, new = by_user(read(split_file(name, "test"))), list(users_of)
    on_new = {user: users_of.keys() & test[user] for user in kept.user_ids}
    on_others = {user: set(test[user]) - on_new[user] for user in kept.user_ids}
    train_here(save(kept, folder / "kept.csv"), folder / "home")
    before = recall(lists_if_placed(folder / "home", []), on_others)

    def show(method, count, lists):
        places = np.mean([sum(item in users_of for item in each) for each in lists.values()])
        change = f"{recall(lists, on_others) / before - 1:+.1%}"
        row(name, method, count, recall(lists, on_new), change, f"{places:.2f}")

    for count in REVEALED:
        home = shutil.copytree(folder / "home", folder / f"with-{count}")
        with serve(home) as server:
            items = [{"item_id": item, "user_ids": users_of[item][:count]} for item in new]
            server.http.post("/items/cold-refresh", json={"items": items}).raise_for_status()
            show("**UCC, over HTTP**", count, lists_over_http(server, kept.user_ids))
        show("Without generation", count, lists_if_placed(home, new, generated_users=0))
        show("With nothing learnt", count, lists_if_placed(home, new, learnt=False))

    wanted = {user: set(test[user]) for user in newcomers}
    with serve(folder / "home") as server:
        for method, count in (("New users, popular list", 0), ("New users, first events", 5)):
            pairs = [(user, item) for user, items in newcomers.items() for item in items[:count]]
            post_events(server.http, *pairs)
            row(name, method, count, recall(lists_over_http(server, newcomers), wanted), "", "")
        calls = (partial(refresh, server.http, item, user_ids=users_of[item][:3]) for item in new)
        return float(np.median([timed(next(calls)) for _ in range(TIMED)]))


if __name__ == "__main__":
    table("Data", "Method", "Revealed", "Recall@20 on the new", "Other items", "Places in a list")
    seconds = {}
    for name in sys.argv[1:] or ["yelp2018", "gowalla"]:
        with scratch() as folder:
            seconds[name] = run(name, folder)
    table("Data", "Milliseconds to refresh one item")
    for name, each in seconds.items():
        row(name, round(1000 * each))
