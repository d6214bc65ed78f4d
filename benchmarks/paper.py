"""The paper's Table 1, Figure 2 and section 4.3, with two controls that it lacks.

    python -m benchmarks.paper [NAME] [--seeds N] [--figure FILE]

Figures are on the test file: mean and standard deviation over seeds.
"""

import argparse
from collections import defaultdict

import matplotlib.pyplot as plt
import numpy as np
from rich.progress import Progress

from benchmarks.common import (
    BOOSTS,
    boost_cold,
    matrices,
    read,
    row,
    score_vectors,
    split_file,
    table,
)
from ucc_model.arrays import edge_matrix, item_degrees, unit, user_degrees
from ucc_model.data.effects import Effects
from ucc_model.data.popularity import GROUPS, popularity_groups
from ucc_model.graph.generation import generate
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.graph import Graph
from ucc_trainer.pipeline import Pipeline
from ucc_trainer.tuning.presets import PRESETS

PAPER = Settings().but(PRESETS["paper"])
LIGHTGCN = PAPER.but(
    {"mu": 0.0, "ego": 1.0, "steps": 500, "rate": 0.05, "l2": 1.5e-4, "batch": 262_144}
)
SGL = PAPER.but({"against": "weak", "tau": 0.2})
OUR_RULE = {"rule": "signed", "budget": 6.0, "budget_until": Settings().budget_until}
# From `paper` to `fast`, one change on top of another.
ABLATION = {
    "Teacher, eq. 7 over blocks of 256": {"block": 256},
    "And sampled softmax for BPR": {"loss": "softmax"},
    "And 2 layers, with the table in the mean": {"layers": 2, "ego": 0.9},
}
PUBLISHED = {
    "yelp2018": {"LightGCN": ".0639 / .0515", "SGL": ".0673 / .0554", "UCC": ".0713 / .0587"},
    "amazon-book": {"LightGCN": ".0410 / .0318", "SGL": ".0477 / .0378", "UCC": ".0523 / .0410"},
}


def models(pipeline):
    """Yields each method's name, its vectors and its generated edges."""
    yield "LightGCN", pipeline.teacher(LIGHTGCN), None
    yield "SGL", pipeline.teacher(SGL), None
    teacher = pipeline.teacher(PAPER)
    yield "Teacher", teacher, None

    edges = pipeline.generate(teacher, PAPER)
    items, users = edges.shape
    per_user = np.full(users, round(edges.nnz / users))
    anyone = np.random.default_rng(pipeline.seed).integers(users, size=edges.nnz)
    students = {
        "UCC": (edges, {}),
        "Fine-tune learning: no eq. 10": (edges, {"gamma": 1.0}),
        "Continuous learning: no generation": (
            pipeline.generate(teacher, PAPER.but({"budget": 0})),
            {},
        ),
        "User-side generation": (
            generate(
                unit(teacher.users), unit(teacher.items), pipeline.graph.observed, per_user, 1
            ).T,
            {},
        ),
        "Random edges": (edge_matrix(edges.nonzero()[0], anyone, (items, users)), {}),
        "UCC with our generation rule": (pipeline.generate(teacher, PAPER.but(OUR_RULE)), {}),
    }
    for name, (generated, changes) in students.items():
        yield (
            name,
            pipeline.student(teacher, generated.tocsr(), PAPER.but(changes)),
            generated.tocsr(),
        )

    settings = PAPER
    for name, changes in ABLATION.items():
        settings = settings.but(changes)
        yield name, pipeline.teacher(settings), None


def boosted_curve(teacher, train, test):
    points = (
        score_vectors(teacher.users, boost_cold(teacher.items, train, boost), train, test)
        for boost in BOOSTS
    )
    return [(each.cold_recall, each.recall.value) for each in points]


def spread(values):
    deviation = f" ± {np.std(values, ddof=1):.4f}" if len(values) > 1 else ""
    return f"{np.mean(values):.4f}{deviation}".replace("0.", ".")


def plot(results, curves, path):
    figure, (left, right) = plt.subplots(
        1, 2, figsize=(11, 3.8), width_ratios=[3, 2], layout="constrained"
    )
    for at, name in enumerate(["LightGCN", "Teacher", "UCC", "UCC with our generation rule"]):
        by_group = np.array([each.recall_by_group for each in results[name]])
        left.bar(
            np.arange(1, GROUPS + 1) + (at - 1.5) * 0.21,
            by_group.mean(0),
            0.21,
            yerr=by_group.std(0),
            label=name,
        )
    left.set(
        xlabel="Popularity group, coldest first",
        ylabel="Recall@20",
        yscale="log",
        xticks=range(1, GROUPS + 1),
    )
    left.legend()
    right.plot(*np.mean(curves, axis=0).T, "o-", color="C1", label="Teacher, cold items boosted")
    for name, colour in [
        ("LightGCN", "C0"),
        ("UCC", "C2"),
        ("UCC with our generation rule", "C3"),
        ("Random edges", "C7"),
    ]:
        right.scatter(
            *np.array([(each.cold_recall, each.recall.value) for each in results[name]]).T,
            color=colour,
            label=name,
        )
    right.set(xlabel="Cold-group recall", ylabel="Recall@20")
    right.legend(fontsize=8)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("name", nargs="?", default="yelp2018")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--figure", default="docs/figure2.png")
    given = parser.parse_args()
    events = read(split_file(given.name, "train"))
    graph = Graph.of(events, Effects())
    train, test = matrices(events, read(split_file(given.name, "test")))
    groups = popularity_groups(item_degrees(train))

    results, edges_per_item, curves = defaultdict(list), defaultdict(list), []
    with Fitter("auto", Progress(disable=True)) as fitter:
        for seed in range(given.seeds):
            for name, fitted, generated in models(Pipeline(graph, fitter, seed)):
                results[name].append(score_vectors(fitted.users, fitted.items, train, test))
                if name == "Teacher":
                    curves.append(boosted_curve(fitted, train, test))
                if name in ("UCC", "User-side generation", "UCC with our generation rule"):
                    edges_per_item[name].append(
                        np.bincount(groups, user_degrees(generated)) / np.bincount(groups)
                    )

    table("Method", "Recall@20", "NDCG@20", "Cold", "Published")
    for name, runs in results.items():
        measures = zip(
            *((each.recall.value, each.ndcg.value, each.cold_recall) for each in runs), strict=True
        )
        row(name, *map(spread, measures), PUBLISHED.get(given.name, {}).get(name, ""))
    table("Recall@20 in group", *map(str, range(1, GROUPS + 1)))
    for name in ("LightGCN", "Teacher", "UCC", "UCC with our generation rule"):
        row(name, *np.mean([each.recall_by_group for each in results[name]], axis=0))
    table("Generated edges per item in group", *map(str, range(1, GROUPS + 1)))
    for name, runs in edges_per_item.items():
        row(name, *(f"{count:.1f}" for count in np.mean(runs, axis=0)))
    table("Boosted teacher: cold", "Recall@20")
    for point in np.transpose(curves, (1, 2, 0)):
        row(*map(spread, point))
    plot(results, curves, given.figure)


if __name__ == "__main__":
    main()
