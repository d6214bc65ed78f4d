"""Items with no interactions or very few, ranked by their text.

    python -m benchmarks.titles [retail] [movielens]

70% of the items are trained on. A fifth are refreshed with their text alone, and each user ranks
those among themselves. The other tenth, on which constants were chosen, play items with two users.
"""

import sys

import numpy as np

from benchmarks.cold_items import by_user, recall
from benchmarks.common import MOVIELENS, RETAIL, read, row, save, scratch, table, train_here
from tests.harness import ids, serve, write_csv
from ucc_model.arrays import top_columns
from ucc_model.data.effects import Effects
from ucc_model.data.ids import Vocabulary
from ucc_model.data.standing import is_liked
from ucc_trainer.cold.content import with_content
from ucc_trainer.reading.files import ReadOptions, read_interactions, read_items_file

FEW_USERS = 2


def load(name):
    """The likes, and the catalogue."""
    events = read(RETAIL if name == "retail" else MOVIELENS)
    if name == "retail":
        catalogue = read_interactions(RETAIL, ReadOptions()).catalogue
    else:
        catalogue = read_items_file(MOVIELENS.with_name("movies.csv"), ReadOptions()).catalogue
    return events.take(is_liked(events, Effects())), catalogue


def train(likes, catalogue, folder, preset, **settings):
    folder.mkdir()
    texts = {likes.item_ids[at]: catalogue.text(likes.item_ids[at]) for at in np.unique(likes.item)}
    rows = ((item, text.title, "|".join(text.categories)) for item, text in texts.items())
    items = write_csv(folder / "items.csv", "item_id,title,categories", rows)
    return train_here(save(likes, folder / "kept.csv"), folder / "home", preset, items, **settings)


def wanted_by(model, likes):
    return {user: set(items) for user, items in by_user(likes).items() if user in model.users.rows}


def by_text_alone(name, likes, catalogue, trained, tested, folder):
    model = train(likes.take(np.isin(likes.item, trained)), catalogue, folder, "auto").model
    wanted = wanted_by(model, likes.take(np.isin(likes.item, tested)))
    texts = {likes.item_ids[item]: catalogue.text(likes.item_ids[item]) for item in tested}
    items = [
        {"item_id": item, "title": text.title, "categories": text.categories}
        for item, text in texts.items()
    ]
    among = {"among": list(texts), "k": 20}
    with serve(folder / "home") as server:
        server.http.post("/items/cold-refresh", json={"items": items}).raise_for_status()
        lists = {
            user: ids(server.http.post("/recommend", json={"user_id": user, **among}))
            for user in wanted
        }
    row(name, "No users, over HTTP", len(tested), recall(lists, wanted), 20 / len(tested))


def with_few_users(name, likes, catalogue, trained, thinned, folder):
    rng, is_kept = np.random.default_rng(0), np.isin(likes.item, trained)
    for item in thinned:
        own = likes.item == item
        first_users = rng.permutation(np.unique(likes.user[own]))[:FEW_USERS]
        is_kept |= own & np.isin(likes.user, first_users)
    kept = likes.take(is_kept)
    alone = train(kept, catalogue, folder, "fast", validate=False, ranker=False).model
    wanted = wanted_by(alone, likes.take(np.isin(likes.item, thinned) & ~is_kept))
    rows = Vocabulary(alone.item_ids).find(likes.item_ids[item] for item in thinned)
    for method, model in ("without content", alone), ("with content", with_content(alone, True)):
        scores = model.user_vectors @ model.item_vectors[rows].T
        scores[model.liked.edges(len(model.item_ids))[:, rows].nonzero()] = -np.inf
        best = np.array(model.item_ids)[rows][top_columns(scores, 20)].tolist()
        found = recall(dict(zip(model.user_ids, best, strict=True)), wanted)
        row(name, f"Two users, {method}", len(rows), found, 20 / len(rows))


if __name__ == "__main__":
    table("Data", "Items", "How many", "Recall@20", "By chance")
    for name in sys.argv[1:] or ["retail", "movielens"]:
        likes, catalogue = load(name)
        items = np.random.default_rng(0).permutation(np.unique(likes.item))
        trained, thinned, tested = np.split(items, [len(items) * 7 // 10, len(items) * 8 // 10])
        with scratch() as folder:
            by_text_alone(name, likes, catalogue, trained, tested, folder / "none")
            with_few_users(name, likes, catalogue, trained, thinned, folder / "few")
