"""Items with no interactions, placed by title alone.

    python -m benchmarks.titles

A tenth of the items are taken out of training. Half of those compare text representations, and
the other half go through HTTP. Lift is recall over that of showing each to as many random users.
"""

from collections import Counter
from functools import partial

import numpy as np
import scipy.sparse as sp

from benchmarks.cold_items import by_user, lists_over_http, recall
from benchmarks.common import MOVIELENS, RETAIL, read, row, save, scratch, table, train_here
from tests.harness import serve, write_csv
from ucc_model.cold.placement import NEAR_ITEMS, fair_share, lengths_for_reach, text_directions
from ucc_model.data import text
from ucc_trainer.reading.files import ReadOptions, read_interactions, read_items


def letter_runs(length, item):
    padded = [f" {word} " for word in text.words(item[0])]
    return [
        text.bucket(word[at : at + length])
        for word in padded
        for at in range(max(1, len(word) - length + 1))
    ]


REPRESENTATIONS = {
    "words": lambda item: [text.bucket(word) for word in text.words(item[0])],
    "letter triples": partial(letter_runs, 3),
    "letter fives": partial(letter_runs, 5),
    "words and triples": text.terms,
}


def against_random(lists, liked, items):
    wanted = {user: items.intersection(liked[user]) for user in lists}
    shown = Counter(item for each in lists.values() for item in each)
    chance = np.mean(
        [np.mean([shown[item] for item in each]) / len(lists) for each in wanted.values() if each]
    )
    found = recall(lists, wanted)
    return found, float(chance), f"{found / chance:.1f}"


def run(name, path, titles, folder):
    history = read(path)
    history = history.take(history.is_liked)
    present = np.random.default_rng(0).permutation(np.unique(history.item))
    held = present[: len(present) // 10]
    choosing, testing = (
        [history.item_ids[item] for item in half] for half in np.array_split(held, 2)
    )
    kept = save(history.take(~np.isin(history.item, held)), folder / "kept.csv")
    items = write_csv(folder / "items.csv", "item_id,title", titles.items())
    model = train_here(kept, folder / "home", "auto", items).model
    users, liked = model.data.history.user_ids, by_user(history)

    for label, terms_of in REPRESENTATIONS.items():
        index = text.TextIndex.build(
            [(titles[item], []) for item in model.data.history.item_ids], terms_of
        )
        directions = text_directions(
            model, *index.nearest([(titles[item], []) for item in choosing], NEAR_ITEMS, terms_of)
        )
        nobody, wanted = (
            sp.csr_array((len(choosing), len(users))),
            np.full(len(choosing), round(fair_share(model)) or 1),
        )
        lengths, _ = lengths_for_reach(directions, model.user_vectors, model.floors, nobody, wanted)
        enters = model.user_vectors @ (directions.T * lengths) > model.floors[:, None]
        lists = {
            user: np.array(choosing)[each].tolist()
            for user, each in zip(users, enters, strict=True)
        }
        row(name, label, *against_random(lists, liked, set(choosing)))

    with serve(folder / "home") as server:
        body = {"items": [{"item_id": item} for item in testing]}
        server.http.post("/items/cold-refresh", json=body).raise_for_status()
        row(
            name,
            "**over HTTP**",
            *against_random(lists_over_http(server, users), liked, set(testing)),
        )


if __name__ == "__main__":
    table("Data", "Representation", "Recall@20", "Random users", "Lift")
    with scratch() as folder:
        run(
            "MovieLens",
            MOVIELENS,
            read_items(MOVIELENS.with_name("movies.csv"), ReadOptions()).titles,
            folder,
        )
    with scratch() as folder:
        run(
            "Online Retail",
            RETAIL,
            read_interactions(RETAIL, ReadOptions()).catalogue.titles,
            folder,
        )
