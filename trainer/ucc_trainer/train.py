"""From a history to a model: validate, and tune if asked, then fit on all the data."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from ucc_model.arrays import Lists, unit
from ucc_model.bundle.model import Data, Manifest, Model
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.history import History
from ucc_model.data.text import TextIndex
from ucc_model.errors import UserError
from ucc_model.ranking.index import Index
from ucc_trainer.evaluation.metrics import Scores
from ucc_trainer.evaluation.split import split
from ucc_trainer.evaluation.validation import Validation, can_validate
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.fitting.job import Fitted
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.pipeline import Pipeline
from ucc_trainer.stopwatch import Stopwatch
from ucc_trainer.tuning.presets import PRESETS, SEARCHING
from ucc_trainer.tuning.search import FOR_SMALL, Search, usual_search_seconds


@dataclass(frozen=True)
class Plan:
    preset: str = "auto"
    given: Mapping[str, Any] = field(default_factory=dict)
    """The user's own settings. No search changes them."""
    reused: Mapping[str, Any] | None = None
    """What an earlier search found. With these, none is run."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise UserError(f"There is no preset {self.preset!r}. Use {', '.join(PRESETS)}.")


@dataclass(frozen=True)
class Outcome:
    model: Model
    scores: dict[str, Scores]
    """By method, on validation data. Empty if there was no validation."""
    tested_users: int
    trials: list[dict[str, Any]]
    teacher: Fitted
    student: Fitted


def train(
    history: History,
    catalogue: Catalogue,
    plan: Plan,
    fitter: Fitter,
    stopwatch: Stopwatch,
    log_position: int,
    source: str,
) -> Outcome:
    """`history` comes from `merge`."""
    liked = history.liked()
    if not len(liked):
        raise UserError("There are no liked interactions to train on.")
    whole = Pipeline(liked, int(liked.values.max()) + 1, fitter, plan.seed)
    settings = _first_settings(plan, whole)

    scores: dict[str, Scores] = {}
    trials: list[dict[str, Any]] = []
    tested_users = 0
    parts = split(
        liked, plan.seed, with_earlier=settings.search_seconds > 0 and settings.favour == "both"
    )
    if settings.validate and can_validate(parts, whole.items):
        validation = Validation(parts, Pipeline(parts.kept, whole.items, fitter, plan.seed))
        search = Search(validation, settings, frozenset(plan.given))
        teacher, student = search.run()
        settings, trials, tested_users = search.settings, search.trials, len(validation.users)
        scores = validation.baselines()
        for name, fitted in {"teacher": teacher, settings.stage: student}.items():
            scores[name] = validation.on_latest(validation.candidates(fitted, settings))
        del validation, search
    elif settings.search_seconds and not can_validate(parts, whole.items):
        settings = settings.but({**FOR_SMALL, **plan.given})
    stopwatch.lap("validation")

    teacher = whole.teacher(settings)
    stopwatch.lap("teacher")
    generated = whole.generate(teacher, settings)
    stopwatch.lap("generation")
    student = whole.student(teacher, generated, settings)
    stopwatch.lap("student")
    user_vectors, scorer = whole.to_serve(student, settings, len(liked))
    fitter.close()  # its memory is better used below

    task = fitter.progress.add_task("Candidates", total=1)
    known = Lists(np.array(history.offsets), history.item)
    candidates = scorer.candidates_for(user_vectors, known, liked, np.arange(len(liked)))
    scorer = replace(scorer, index=Index.for_requests(scorer.index.vectors, user_vectors))
    directions = Index.build(unit(student.items), unit(student.items))
    fitter.progress.advance(task)

    now = time.time()
    manifest = Manifest(
        version=time.strftime("%Y%m%d-%H%M%S-", time.gmtime(now)) + secrets.token_hex(2),
        created=now,
        log_position=log_position,
        preset=plan.preset,
        settings=asdict(settings),
        source=source,
        interactions=history.count_pairs(),
        listed_items=len(catalogue.listed or ()),
        recall={name: list(each.recall) for name, each in scores.items()},
    )
    fans = Lists.group(liked.values, liked.owners(), len(history.item_ids))
    texts = [
        (catalogue.titles.get(id_, ""), catalogue.categories.get(id_, []))
        for id_ in history.item_ids[: whole.items]
    ]
    model = Model(
        Data(manifest, history, fans, catalogue),
        user_vectors,
        scorer,
        directions,
        liked,
        candidates,
        Lists(generated.indptr, generated.indices),
        TextIndex.build(texts),
    )
    stopwatch.lap("candidates and indexes")
    return Outcome(model, scores, tested_users, trials, teacher, student)


def _first_settings(plan: Plan, whole: Pipeline) -> Settings:
    settings = Settings().but(PRESETS[plan.preset])
    if plan.reused is not None:
        run_only = {"search_seconds": 0.0, "validate": True, "stage": "student"}
        settings = settings.but({**plan.reused, **run_only})
    elif plan.preset in SEARCHING:
        seconds = SEARCHING[plan.preset] * usual_search_seconds(whole.observed)
        settings = settings.but({"search_seconds": seconds})
    return settings.but(plan.given)
