"""Shared by the benchmarks: data, training, scoring and printing."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from tests.harness import DATA, UCC, ucc
from ucc.commands.training import Request, train_and_publish
from ucc_model.arrays import blocks, edge_matrix, holds, item_degrees, top_columns, user_degrees
from ucc_model.data.effects import Effect, Effects
from ucc_model.data.events import merge
from ucc_model.data.ids import Vocabulary
from ucc_model.data.popularity import is_cold, popularity_groups
from ucc_model.data.standing import effects_of
from ucc_service.home import Home
from ucc_trainer.evaluation.metrics import score_lists
from ucc_trainer.reading.files import ReadOptions, read_interactions
from ucc_trainer.train import Plan

BOOSTS = 1.0, 1.05, 1.1, 1.2, 1.3
MOVIELENS = DATA / "movielens-small" / "ratings.csv"
RETAIL = DATA / "online-retail" / "orders.csv.gz"


def split_file(name, part):
    """Packed or, as `ucc dataset` leaves it, plain."""
    return next((DATA / name).glob(f"{part}.txt*"))


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="ucc-benchmark-") as folder:
        yield Path(folder)


def read(path):
    """A file's known users' likes and dislikes, in time order."""
    events = read_interactions(path, ReadOptions()).events
    return merge([events.take((effects_of(events, Effects()) != Effect.UNDO) & ~events.by_guest)])


def to_frame(events):
    users, items = pl.Series(events.user_ids)[events.user], pl.Series(events.item_ids)[events.item]
    times = {"timestamp": events.time} if events.has_times else {}
    return pl.DataFrame({"user_id": users, "item_id": items, **times})


def save(events, path):
    to_frame(events).write_csv(path)
    return path


def shuffled_split(name, folder):
    """A public split's training file, as a CSV from which its lines' order cannot be learnt."""
    events = read(split_file(name, "train"))
    order = np.random.default_rng(0).permutation(len(events))
    return save(events.take(order), folder / "shuffled.csv")


def matrices(*parts):
    """As 0/1 matrices of one shape. From events. The first part keeps its rows."""
    users, items = Vocabulary(), Vocabulary()
    pairs = [(users.add_all(h.user_ids)[h.user], items.add_all(h.item_ids)[h.item]) for h in parts]
    return [edge_matrix(*each, (len(users), len(items))) for each in pairs]


def best_unseen(scores_of, train, users):
    found = []
    for block in blocks(len(users), train.shape[1]):
        scores = scores_of(users[block])
        scores[train[users[block]].nonzero()] = -np.inf
        found.append(top_columns(scores, 20))
    return np.vstack(found)


def score(scores_of, train, test):
    """Full ranking with seen items masked. `scores_of` maps user rows to users x items."""
    users = np.flatnonzero(user_degrees(test))
    return score_top(best_unseen(scores_of, train, users), users, train, test)


def score_top(lists, users, train, test):
    hits = holds(test[users], lists)
    return score_lists(
        lists, hits, user_degrees(test)[users], popularity_groups(item_degrees(train))
    )


def score_vectors(users, items, train, test):
    return score(lambda rows: users[rows] @ items.T, train, test)


def boost_cold(items, train, boost):
    """The honest control for generation: just make the cold items' vectors longer."""
    return items * np.where(is_cold(item_degrees(train)), boost, 1).astype("f")[:, None]


def train_here(file, home, preset="fast", items=None, **settings):
    """In this process, for a benchmark that needs the teacher too."""
    with redirect_stdout(sys.stderr):
        return train_and_publish(Home(home), Request(file, items, plan=Plan(preset, settings)))


def timed(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def measure(*command, env=None):
    """Seconds, peak resident MB of the process and its children together, and its output."""
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(
            [*map(str, command)], stdout=output, stderr=subprocess.STDOUT, env=env
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak, sum(each.memory_info().rss for each in [process, *process.children()])
                )
            time.sleep(0.1)
        output.seek(0)
        text = output.read()
    assert process.wait() == 0, text
    return time.perf_counter() - began, peak / 1e6, text


def timed_training(file, home, *options):
    return measure(*UCC, "train", file, "--home", home, *options)[:2]


def evaluate(file, home):
    """Recall@20, NDCG@20 and cold-group recall, by `ucc evaluate`."""
    found = json.loads(ucc("evaluate", file, "--json", "--home", home).stdout)
    return found["recall"]["value"], found["ndcg"]["value"], found["cold_recall"]


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")


def row(*cells):
    texts = [
        f"{cell:.4f}".removeprefix("0") if isinstance(cell, float) else str(cell) for cell in cells
    ]
    print(f"| {' | '.join(texts)} |", flush=True)
