"""New items and new users, through HTTP, with controls.

    python -m benchmarks.cold_items [yelp2018] [gowalla]

1,000 items and 1,000 users are taken out of training. Recall is on the test file.
"""

import http.client
import json
import shutil
import sys
from collections import defaultdict

import numpy as np
import scipy.sparse as sp
from ucc_model.data.history import merge
from ucc_service.runtime.lists import recommend

from benchmarks.common import (
    best_unseen,
    matrices,
    read,
    row,
    save,
    scratch,
    split_file,
    table,
    train_here,
)
from benchmarks.peers import als
from tests.harness import post_events, serve
from ucc_model.cold.placement import place
from ucc_service.home import Home
from ucc_service.runtime.refresh import News, plan
from ucc_service.runtime.state import current_state

HELD, REVEALED = 1000, (1, 3, 5)


def by_user(history):
    found = defaultdict(list)
    for user, item in zip(history.user.tolist(), history.item.tolist(), strict=True):
        found[history.user_ids[user]].append(history.item_ids[item])
    return found


def recall(lists, wanted):
    return float(
        np.mean(
            [
                len(items.intersection(lists[user])) / len(items)
                for user, items in wanted.items()
                if items
            ]
        )
    )


def lists_over_http(server, users):
    connection, found = http.client.HTTPConnection("127.0.0.1", server.port), {}
    for user in users:
        connection.request("GET", f"/recommend/{user}")
        found[user] = [entry["item_id"] for entry in json.load(connection.getresponse())["items"]]
    return found


def lists_of(state, users):
    return {user: [entry["item_id"] for entry in recommend(state, user)] for user in users}


def with_vectors(home, users, fans, vectors_for, young):
    state = current_state(Home(home))
    for (item, item_fans), vector in zip(fans.items(), vectors_for(state), strict=True):
        state.shelf.place(state.shelf.row(item), vector, young)
        state.items.update_shown(item)
        for user in item_fans:
            state.users.add_event(user, item, "dislike", 1)  # seen, with the taste left alone
    return lists_of(state, users)


def run(name, folder):
    rng, history = np.random.default_rng(0), read(split_file(name, "train"))
    is_newcomer = np.isin(history.user, rng.choice(len(history.user_ids), HELD, replace=False))
    degrees = np.bincount(history.item[~is_newcomer])
    held = rng.choice(np.flatnonzero(degrees >= max(REVEALED)), HELD, replace=False)
    is_new = np.isin(history.item, held)
    kept = merge([history.take(~is_new & ~is_newcomer)])
    entries = {
        item: rng.permutation(np.flatnonzero((history.item == item) & ~is_newcomer))
        for item in held
    }

    test, users = by_user(read(split_file(name, "test"))), kept.user_ids
    new_ids = {history.item_ids[item] for item in held}
    on_new = {user: new_ids.intersection(test[user]) for user in users}
    on_others = {user: set(test[user]) - new_ids for user in users}

    home = folder / "home"
    student = train_here(save(kept, folder / "kept.csv"), home, validate=False).student
    before = recall(lists_of(current_state(Home(home)), users), on_others)
    (edges,) = matrices(kept)
    peer = als(edges, 64)

    def show(method, revealed, lists, before=before):
        row(
            name,
            method,
            revealed,
            recall(lists, on_new),
            f"{recall(lists, on_others) / before - 1:+.1%}",
        )

    def als_lists(item_vectors, seen, names):
        best = best_unseen(
            lambda rows: peer.user_factors[rows] @ item_vectors.T, seen, np.arange(len(users))
        )
        return dict(zip(users, np.array(names)[best].tolist(), strict=True))

    als_before = recall(als_lists(peer.item_factors, edges, kept.item_ids), on_others)
    user_rows = {user: at for at, user in enumerate(users)}

    def reveal(count):
        fans = {
            history.item_ids[item]: [
                id_
                for user in history.user[found[:count]]
                if (id_ := history.user_ids[user]) in user_rows
            ]
            for item, found in entries.items()
        }
        with serve(shutil.copytree(home, folder / f"with-{count}")) as server:
            items = [{"item_id": item, "user_ids": each} for item, each in fans.items()]
            server.http.post("/items/cold-refresh", json={"items": items}).raise_for_status()
            show("**UCC, over HTTP**", count, lists_over_http(server, users))

        def placed(generated_users):
            def vectors_for(state):
                evidence = [plan(state, item, News(each)).evidence for item, each in fans.items()]
                return [each.vector for each in place(state.model, evidence, generated_users)]

            return with_vectors(home, users, fans, vectors_for, young=True)

        if count == 3:
            show("UCC, tastes left alone", count, placed(10))
        show("UCC without generation", count, placed(0))
        rows = [[user_rows[user] for user in each] for each in fans.values()]
        means = [student.users[each].mean(0) for each in rows]
        show("Plain mean", count, with_vectors(home, users, fans, lambda _: means, young=False))

        links = sp.lil_matrix((HELD, len(users)), dtype="f")
        for at, each in enumerate(rows):
            links[at, each] = 1
        folded = peer.recalculate_item(np.arange(HELD), links.tocsr())
        seen = sp.hstack([edges, links.T]).tocsr()
        show(
            "ALS fold-in",
            count,
            als_lists(np.vstack([peer.item_factors, folded]), seen, [*kept.item_ids, *fans]),
            als_before,
        )

    for count in REVEALED:
        reveal(count)
    revealed = history.take(np.concatenate([found[:3] for found in entries.values()]))
    train_here(
        save(merge([kept, revealed]), folder / "more.csv"), folder / "retrained", validate=False
    )
    show("Full retrain", 3, lists_of(current_state(Home(folder / "retrained")), users))

    newcomers = by_user(history.take(is_newcomer & ~is_new))
    wanted = {user: set(test[user]) for user in newcomers}
    with serve(home) as server:
        row(
            name,
            "New users, popular list",
            0,
            recall(lists_over_http(server, newcomers), wanted),
            "",
        )
        post_events(
            server.http, *((user, item) for user, items in newcomers.items() for item in items[:5])
        )
        row(
            name,
            "New users, their first events",
            5,
            recall(lists_over_http(server, newcomers), wanted),
            "",
        )


if __name__ == "__main__":
    table("Data", "Method", "Revealed", "Recall@20 on the new", "Other items")
    for name in sys.argv[1:] or ["yelp2018", "gowalla"]:
        with scratch() as folder:
            run(name, folder)
