"""The evidence for a model: as JSON, as one self-contained page, and as a short table."""

from dataclasses import asdict
from typing import Any

import numpy as np
import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.table import Table

from ucc_model.bundle.model import BASELINES, SERVED
from ucc_model.data.popularity import COLD_GROUPS, GROUPS, popularity_groups
from ucc_model.ranking.query import Query
from ucc_model.ranking.recommender import Recommender
from ucc_trainer.evaluation.metrics import Scores
from ucc_trainer.reading.files import Summary
from ucc_trainer.train import Outcome

SAMPLE_USERS, SAMPLE_LENGTH = 4, 6
FROM_VALIDATION = (
    *("verdict", "baseline_wins", "clearly_better", "protocol", "tested_users", "scores"),
    *("situations", "decay", "new_items", "signals", "trials"),
)


def build_report(
    outcome: Outcome, read: Summary | None, laps: dict[str, float], on_device: float
) -> dict[str, Any]:
    model, index = outcome.model, outcome.model.index
    evidence = outcome.evidence
    groups = popularity_groups(model.degrees)
    generated = np.bincount(groups, np.diff(model.generated.offsets), GROUPS).astype(int)
    return {
        "model": model.version,
        "validated_as": model.data.manifest.validated_as,
        "verdict": verdict(outcome),
        "baseline_wins": not _beats_baselines(evidence.scores),
        "clearly_better": _is_clearly_better(evidence.scores),
        "seconds": round(sum(laps.values()), 1),
        "seconds_by_stage": laps,
        "seconds_on_device": round(on_device, 1),
        "preset": model.data.manifest.preset,
        "settings": model.data.manifest.settings,
        "read": read and asdict(read),
        "trained_on": {
            "users": len(model.user_vectors),
            "items": len(model.item_vectors),
            "edges": len(model.liked.values),
        },
        "index": {"approximate": bool(len(index.sketch)), "agreement": index.agreement},
        "protocol": evidence.protocol,
        "tested_users": evidence.questions,
        "scores": {name: scores_as_json(scores) for name, scores in evidence.scores.items()},
        "situations": {name: asdict(each) for name, each in evidence.situations.items()},
        "decay": {name: asdict(each) for name, each in evidence.decay.items()},
        "new_items": [
            {"users": users, **asdict(each)} for users, each in outcome.new_items.items()
        ],
        "signals": {name: evidence.signals.get(name) for name in model.signals},
        "type_weights": model.type_weights,
        "items_by_group": np.bincount(groups, minlength=GROUPS).tolist(),
        "generated_edges_by_group": generated.tolist(),
        "samples": _samples(Recommender(model)),
        "trials": outcome.trials,
    }


def with_validation_of(earlier: dict[str, Any], report: dict[str, Any]) -> dict[str, Any]:
    """An update is not validated, so its report repeats those figures of the one before."""
    return report | {name: earlier[name] for name in FROM_VALIDATION}


def report_files(report: dict[str, Any], read: Summary | None) -> dict[str, bytes]:
    pages = Environment(
        loader=PackageLoader("ucc_trainer.evaluation"), autoescape=True, undefined=StrictUndefined
    )
    page = pages.get_template("report.html").render(
        report, read_lines=read.lines() if read else {}, cold_groups=COLD_GROUPS
    )
    return {
        "report.json": orjson.dumps(report, option=orjson.OPT_INDENT_2),
        "report.html": page.encode(),
    }


def scores_as_json(scores: Scores) -> dict[str, Any]:
    return {
        "recall": scores.recall._asdict(),
        "ndcg": scores.ndcg._asdict(),
        "coverage": scores.coverage._asdict(),
        "cold_recall": scores.cold_recall,
        "recall_by_group": scores.recall_by_group,
    }


def scores_table(by_method: dict[str, Scores]) -> Table:
    table = Table("", "Recall@20", "95% interval", "NDCG@20", "Coverage", "Cold recall", box=None)
    for name, scores in by_method.items():
        table.add_row(
            name,
            f"{scores.recall.value:.4f}",
            f"{scores.recall.low:.4f}-{scores.recall.high:.4f}",
            f"{scores.ndcg.value:.4f}",
            f"{scores.coverage.value:.1%}",
            f"{scores.cold_recall:.4f}",
        )
    return table


def verdict(outcome: Outcome) -> str:
    """Whether the model is worth serving, in plain words."""
    if not (scores := outcome.evidence.scores):
        unranked = "so the lists' quality is unknown, and they come from the student alone."
        if outcome.model.data.manifest.settings["validate"]:
            return f"The data was too small to validate, {unranked}"
        return f"Validation was turned off, {unranked}"
    name = _best_baseline(scores)
    served, simple = scores[SERVED].recall, scores[name].recall
    figures = (
        f"Its top 20 held {served.value:.1%} of what users took next (Recall@20 "
        f"{served.value:.4f}), and the best simple list, {name}, held {simple.value:.1%}."
    )
    if not _beats_baselines(scores):
        return f"A baseline wins, so this model is not yet worth serving. {figures}"
    if not _is_clearly_better(scores):
        return f"This model is worth serving, but not clearly better than a simple list. {figures}"
    return f"This model is worth serving. {figures}"


def _best_baseline(scores: dict[str, Scores]) -> str:
    return max(scores.keys() & set(BASELINES), key=lambda name: (scores[name].recall.value, name))


def _beats_baselines(scores: dict[str, Scores]) -> bool:
    return not scores or scores[SERVED].recall.value >= scores[_best_baseline(scores)].recall.value


def _is_clearly_better(scores: dict[str, Scores]) -> bool:
    """Whether the served lists' interval lies wholly above the best baseline's."""
    return bool(scores) and scores[SERVED].recall.low > scores[_best_baseline(scores)].recall.high


def _samples(recommender: Recommender) -> list[dict[str, list[str]]]:
    """With no user ids, so that the report can be passed around."""
    model, ids = recommender.model, recommender.items.ids.ids
    samples = []
    for user in np.random.default_rng(0).permutation(len(model.user_ids))[:SAMPLE_USERS]:
        user_id, titles = model.user_ids[user], model.data.catalogue.titles
        latest = [ids[row] for row in recommender.profile(user_id).items[::-1][:SAMPLE_LENGTH]]
        listed = [e["item_id"] for e in recommender.recommend(Query(user_id, k=SAMPLE_LENGTH))]
        parts = {"latest": latest, "recommended": listed}
        samples.append({name: [titles.get(id_, id_) for id_ in parts[name]] for name in parts})
    return samples
