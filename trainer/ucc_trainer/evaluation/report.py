"""The evidence for a model: as JSON, as one self-contained page, and as a short table."""

from dataclasses import asdict
from typing import Any

import numpy as np
import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.table import Table

from ucc_model.bundle.model import BASELINES, Model
from ucc_model.data.popularity import COLD_GROUPS, GROUPS, popularity_groups
from ucc_trainer.evaluation.metrics import Scores
from ucc_trainer.reading.files import Summary
from ucc_trainer.train import Outcome

SAMPLE_USERS, SAMPLE_LENGTH = 4, 6


def build_report(outcome: Outcome, read: Summary | None, laps: dict[str, float]) -> dict[str, Any]:
    model, index = outcome.model, outcome.model.scorer.index
    groups = popularity_groups(model.degrees)
    generated = np.bincount(groups, np.diff(model.generated.offsets), GROUPS).astype(int)
    return {
        "model": model.version,
        "verdict": verdict(outcome),
        "baseline_wins": _winning_baseline(outcome) is not None,
        "seconds": round(sum(laps.values()), 1),
        "seconds_by_stage": laps,
        "preset": model.data.manifest.preset,
        "settings": model.data.manifest.settings,
        "read": read and asdict(read),
        "trained_on": {
            "users": len(model.user_vectors),
            "items": len(model.item_vectors),
            "edges": len(model.liked.values),
        },
        "index": {"approximate": bool(len(index.sketch)), "agreement": index.agreement},
        "tested_users": outcome.tested_users,
        "scores": {name: scores_as_json(scores) for name, scores in outcome.scores.items()},
        "items_by_group": np.bincount(groups, minlength=GROUPS).tolist(),
        "generated_edges_by_group": generated.tolist(),
        "samples": _samples(model),
        "trials": outcome.trials,
    }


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
    if not outcome.scores:
        if outcome.model.data.manifest.settings["validate"]:
            return "The data was too small to validate, so the lists' quality is unknown."
        return "Validation was turned off, so the lists' quality is unknown."
    served = _served_recall(outcome)
    if winner := _winning_baseline(outcome):
        best = outcome.scores[winner].recall.value
        return f"A baseline wins: {winner} has Recall@20 {best:.4f}, and this model {served:.4f}."
    beaten = " and ".join(
        f"{outcome.scores[name].recall.value:.4f} for {name}" for name in BASELINES
    )
    return f"Recall@20 on held-out interactions is {served:.4f}, against {beaten}."


def _served_recall(outcome: Outcome) -> float:
    return outcome.scores[outcome.model.data.manifest.settings["stage"]].recall.value


def _winning_baseline(outcome: Outcome) -> str | None:
    if not outcome.scores:
        return None
    best = max(BASELINES, key=lambda name: outcome.scores[name].recall.value)
    return best if outcome.scores[best].recall.value > _served_recall(outcome) else None


def _samples(model: Model) -> list[dict[str, list[str]]]:
    """With no user ids, so that the report can be passed around."""
    ids, titles = model.data.history.item_ids, model.data.catalogue.titles
    samples = []
    for user in np.random.default_rng(0).permutation(len(model.liked))[:SAMPLE_USERS]:
        listed = model.candidates.rows[user][np.isfinite(model.candidates.scores[user])]
        parts = {"latest": model.liked[user][::-1], "recommended": listed}
        samples.append(
            {
                name: [titles.get(ids[row], ids[row]) for row in rows[:SAMPLE_LENGTH]]
                for name, rows in parts.items()
            }
        )
    return samples
