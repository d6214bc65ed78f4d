"""`implicit`'s and `irspack`'s models, and `implicit` behind plain FastAPI routes."""

import argparse
import io
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated
from zlib import crc32

import numpy as np
import optuna
import scipy.sparse as sp
import uvicorn
from fastapi import FastAPI, Query
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from irspack import Evaluator, IALSRecommender
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from benchmarks.common import matrices
from ucc_model.bundle.files import read_bundle

CATEGORIES = 20
FILTERED_ITEMS = 200_000, 20_000, 12
NEIGHBOUR_MODELS = {"cosine": CosineRecommender, "BM25": BM25Recommender}
# `implicit`'s best setting on Yelp2018 in irspack's terms, with the fewest epochs that match it.
LARGE_IALS = {"n_components": 256, "alpha0": 0.05, "reg": 1.5, "nu": 0.0, "train_epochs": 8}


def als(train, factors, regularization=30, alpha=20, iterations=15):
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        model = AlternatingLeastSquares(
            factors, regularization, alpha, iterations=iterations, random_state=0
        )
        model.fit(sp.csr_matrix(train), show_progress=False)
    return model


def ials(train, **parameters):
    """irspack's iALS, as a function from user rows to their scores."""
    with redirect_stdout(io.StringIO()):  # its progress bars
        return IALSRecommender(sp.csr_matrix(train), **parameters).learn().get_score


def tune_ials(train, test):
    """Its parameters, by its own tuner with that tuner's default of 20 trials."""
    evaluator = Evaluator(sp.csr_matrix(test), cutoff=20, target_metric="recall")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with redirect_stdout(io.StringIO()):
        return IALSRecommender.tune(sp.csr_matrix(train), evaluator, tuning_random_seed=0)[0]


def als_scores(model):
    return lambda users: model.user_factors[users] @ model.item_factors.T


def neighbour_similarity(train, kind, count):
    model = NEIGHBOUR_MODELS[kind](K=count)
    with warnings.catch_warnings(action="ignore"):
        model.fit(sp.csr_matrix(train, dtype=float), show_progress=False)
    return sp.csr_array(model.similarity, dtype=np.float32)


def ranks_of(item_ids):
    """A price for each item, such that exactly n items cost under n."""
    return np.argsort(np.argsort([crc32(item_id.encode()) for item_id in item_ids]))


class Basket(BaseModel):
    item_ids: list[str]


def plain_app(bundle):
    """On the events of one of our bundles, and as wide as its model."""
    ours = read_bundle(bundle)
    events, factors = ours.data.events, ours.item_vectors.shape[1]
    seen = sp.csr_matrix(matrices(events)[0])
    model = als(seen, factors, iterations=1)  # speed does not depend on the fit
    names = events.item_ids
    users, items = ({id_: row for row, id_ in enumerate(ids)} for ids in (events.user_ids, names))
    cheaper_than = {price: np.flatnonzero(ranks_of(names) < price) for price in FILTERED_ITEMS}
    app = FastAPI()

    def reply(rows, scores):
        pairs = zip(rows.tolist(), scores.tolist(), strict=True)
        return {"items": [{"item_id": names[row], "score": score} for row, score in pairs]}

    def for_user(user_id, **options):
        return reply(*model.recommend(users[user_id], seen[users[user_id]], 20, **options))

    @app.get("/healthz")
    async def empty():
        return {}

    @app.get("/recommend/{user_id}")
    async def recommend(user_id: str):
        return for_user(user_id)

    @app.get("/fresh/{user_id}")
    async def fresh(user_id: str):
        return for_user(user_id, recalculate_user=True)

    @app.get("/excluding/{user_id}")
    async def excluding(user_id: str, exclude: Annotated[list[str], Query()]):
        return for_user(user_id, filter_items=[items[id_] for id_ in exclude])

    @app.get("/own/{user_id}")
    async def own(user_id: str):
        had = seen[users[user_id]].indices
        return for_user(user_id, items=had, filter_already_liked_items=False)

    @app.get("/within/{user_id}")
    async def within(user_id: str, category: int):
        return for_user(user_id, items=np.arange(category, len(names), CATEGORIES))

    @app.get("/cheaper/{user_id}")
    async def cheaper(user_id: str, price: int):
        return for_user(user_id, items=cheaper_than[price])  # found beforehand, which favours it

    @app.post("/recommend")
    async def basket(basket: Basket):
        rows = [items[id_] for id_ in basket.item_ids]
        liked = sp.csr_matrix((np.ones(len(rows), "f"), rows, [0, len(rows)]), (1, len(names)))
        return reply(*model.recommend(0, liked, 20, recalculate_user=True))

    @app.get("/similar/{item_id}")
    async def similar(item_id: str):
        return reply(*model.similar_items(items[item_id], 21))

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--port", type=int)
    given = parser.parse_args()
    with threadpool_limits(1):
        uvicorn.run(plain_app(given.bundle), port=given.port, access_log=False)
