"""From events to a model: validate, tune and learn the ranker, then fit on all the data.

An update takes those lessons from the live model instead, and goes on from its teacher.
"""

import secrets
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from ucc_model.arrays import Floats, Lists
from ucc_model.bundle.model import Data, Model
from ucc_model.data.effects import Effects
from ucc_model.data.seen import SeenRules
from ucc_model.errors import UserError
from ucc_model.ranking.index import Index
from ucc_model.ranking.query import LIST_LENGTH
from ucc_trainer import assembly
from ucc_trainer.cold.audience import AudienceLesson, Expectation, learn_audience, with_audience
from ucc_trainer.cold.content import with_content, with_learnt_blend
from ucc_trainer.cold.held_items import without_some_items
from ucc_trainer.drift import LARGEST_DRIFT, drift_since_validation
from ucc_trainer.evaluation.evidence import Evidence
from ucc_trainer.evaluation.split import hold_out
from ucc_trainer.evaluation.validation import Validation
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.fitting.job import Fitted
from ucc_trainer.fitting.settings import Settings
from ucc_trainer.graph import Graph
from ucc_trainer.pipeline import Pipeline
from ucc_trainer.stopwatch import Stopwatch
from ucc_trainer.tuning.presets import PRESETS, SEARCHING
from ucc_trainer.tuning.search import FOR_SMALL, Search

# An update's shares of the teacher's steps and rate. They are set by hand, and not tuned.
UPDATE_STEPS, UPDATE_RATE = 0.2, 0.5


@dataclass(frozen=True)
class Plan:
    preset: str = "auto"
    given: Mapping[str, Any] = field(default_factory=dict)
    """The user's own settings. No search changes them."""
    reused: Mapping[str, Any] | None = None
    """What an earlier search found. With these, none is run."""
    live: Model | None = None
    """The model to update, if the settings are the same and little of the data has changed."""
    seed: int = 0
    effects: Effects = field(default_factory=Effects)
    seen_rules: SeenRules = field(default_factory=SeenRules)

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise UserError(f"There is no preset {self.preset!r}. Use {', '.join(PRESETS)}.")

    def first_settings(self) -> Settings:
        settings = Settings().but(PRESETS[self.preset])
        if self.reused is None:
            settings = settings.but({"search_seconds": SEARCHING.get(self.preset, 0.0)})
        else:
            of_one_run = {"search_seconds", "validate", "ranker", "stage"}
            names = ({each.name for each in fields(Settings)} - of_one_run) & self.reused.keys()
            settings = settings.but({name: self.reused[name] for name in names})
        return settings.but(self.given)


@dataclass(frozen=True)
class Outcome:
    model: Model
    evidence: Evidence
    trials: list[dict[str, Any]]
    teacher: Fitted
    student: Fitted
    new_items: dict[int, Expectation]


@dataclass(frozen=True)
class _Lessons:
    """What the final fit takes over from validation."""

    settings: Settings
    start: Floats | None = None
    """A table for the teacher to go on from."""
    model: Model | None = None
    evidence: Evidence = field(default_factory=Evidence)
    trials: list[dict[str, Any]] = field(default_factory=list)
    audience: AudienceLesson = field(default_factory=AudienceLesson)
    drift: float | None = None
    """For an update, as in `Manifest`."""


def train(data: Data, plan: Plan, fitter: Fitter, stopwatch: Stopwatch) -> Outcome:
    """`data.events` come from `merge`. Its manifest need only say where they came from."""
    whole = Pipeline(Graph.of(data.events, plan.effects), fitter, plan.seed)
    lessons = _from_live(data, plan, whole) or _validate(data, plan, whole, stopwatch)
    settings, graph = lessons.settings, whole.graph

    for_teacher = settings if lessons.drift is None else _for_update(settings)
    teacher = whole.teacher(for_teacher, start=lessons.start)
    stopwatch.lap("teacher")
    generated = whole.generate(teacher, settings)
    stopwatch.lap("generation")
    student = whole.student(teacher, generated, settings)
    stopwatch.lap("student")
    fitter.close()  # its memory is better used below

    task = fitter.progress.add_task("Signals and lists", total=1)
    data = _described(data, plan, lessons)
    model = assembly.student_model(data, graph, student, assembly.text_index(data, graph))
    model = with_content(with_learnt_blend(model, plan.seed), turns_vectors=settings.ranker)
    model = with_audience(model, lessons.audience)
    directions = model.directions.vectors
    model = replace(
        assembly.with_fast_index(model),
        directions=Index.build(directions, directions),
        generated=Lists(generated.indptr, generated.indices),
        teacher_table=teacher.table.astype(np.float16),
    )
    if learnt := lessons.model:
        model = replace(
            model,
            ranker=learnt.ranker,
            repeat_ranker=learnt.repeat_ranker,
            has_clock=learnt.has_clock,
            type_weights=learnt.type_weights,
        )
        model = assembly.with_signals(model, graph, list(learnt.signals))
    stopwatch.lap("signals and indexes")
    model = assembly.with_stored_lists(model, plan.effects, plan.seen_rules)
    stopwatch.lap("stored lists")
    fitter.progress.advance(task)
    return Outcome(
        model, lessons.evidence, lessons.trials, teacher, student, lessons.audience.expected
    )


def _from_live(data: Data, plan: Plan, whole: Pipeline) -> _Lessons | None:
    """None unless the live model was validated, and this training would be much like its own."""
    settings, live = plan.first_settings(), plan.live
    if live is None or not len(live.teacher_table) or settings.refit_share == 1:
        return None
    manifest = live.data.manifest
    is_alike = (manifest.preset, manifest.seed) == (plan.preset, plan.seed)
    is_alike &= manifest.settings | {"search_seconds": 0.0} == asdict(settings)
    if not (is_alike and manifest.recall):
        return None
    if (drift := drift_since_validation(live, data, whole.graph)) > LARGEST_DRIFT:
        return None
    start = whole.carry_over(live.teacher_table, live)
    audience = AudienceLesson(live.audience.mix, live.audience.traits)
    return _Lessons(settings, start, live, audience=audience, drift=drift)


def _for_update(settings: Settings) -> Settings:
    return settings.but({"refit_share": UPDATE_STEPS, "rate": UPDATE_RATE * settings.rate})


def _validate(data: Data, plan: Plan, whole: Pipeline, stopwatch: Stopwatch) -> _Lessons:
    settings = plan.first_settings()
    if not settings.validate:
        return _Lessons(settings)
    # With few items, every list holds them all.
    has_choice = len(whole.graph.item_ids) > LIST_LENGTH
    events = without_some_items(data.events, whole.graph, plan.seed)
    if not (has_choice and (split := hold_out(events, plan.effects, plan.seed))):
        is_untuned = bool(settings.search_seconds)
        return _Lessons(settings.but({**FOR_SMALL, **plan.given}) if is_untuned else settings)

    kept, script = split
    # Today's listing says nothing of what was on sale then.
    texts = replace(data.catalogue, listed=None, listed_at=0.0)
    earlier = replace(whole, graph=Graph.of(kept, plan.effects))
    validation = Validation(
        Data(data.manifest, kept, texts), script, earlier, plan.effects, plan.seen_rules
    )
    search = Search(validation, settings, frozenset(plan.given))
    teacher, student = search.run()
    stopwatch.lap("validation")
    task = whole.fitter.progress.add_task("Ranker", total=1)
    model, evidence = validation.learn_and_judge(teacher, student, search.settings)
    whole.fitter.progress.advance(task)
    stopwatch.lap("ranker")
    audience = learn_audience(model, whole.graph, plan.seed)
    stopwatch.lap("new items")
    is_refit = search.settings.refit_share < 1
    start = whole.carry_over(teacher.table, earlier.graph) if is_refit else None
    return _Lessons(search.settings, start, model, evidence, search.trials, audience)


def _described(data: Data, plan: Plan, lessons: _Lessons) -> Data:
    now = time.time()
    manifest = replace(
        data.manifest,
        version=time.strftime("%Y%m%d-%H%M%S-", time.gmtime(now)) + secrets.token_hex(2),
        created=now,
        preset=plan.preset,
        settings=asdict(lessons.settings),
        interactions=data.events.count_pairs(),
        listed_items=len(data.catalogue.listed or ()),
        recall={name: list(each.recall) for name, each in lessons.evidence.scores.items()},
        protocol=lessons.evidence.protocol,
        seed=plan.seed,
    )
    if lessons.model and lessons.drift is not None:
        live = lessons.model.data.manifest
        manifest = replace(
            manifest,
            recall=live.recall,
            protocol=live.protocol,
            validated_as=live.validated_as or live.version,
            drift=lessons.drift,
        )
    return replace(data, manifest=manifest)
