"""From events to a model: validate, tune and learn the ranker, then fit on all the data."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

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


@dataclass(frozen=True)
class Plan:
    preset: str = "auto"
    given: Mapping[str, Any] = field(default_factory=dict)
    """The user's own settings. No search changes them."""
    reused: Mapping[str, Any] | None = None
    """What an earlier search found. With these, none is run."""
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
    model: Model | None = None
    evidence: Evidence = field(default_factory=Evidence)
    trials: list[dict[str, Any]] = field(default_factory=list)
    audience: AudienceLesson = field(default_factory=AudienceLesson)


def train(data: Data, plan: Plan, fitter: Fitter, stopwatch: Stopwatch) -> Outcome:
    """`data.events` come from `merge`. Its manifest need only say where they came from."""
    whole = Pipeline(Graph.of(data.events, plan.effects), fitter, plan.seed)
    lessons = _validate(data, plan, whole, stopwatch)
    settings, graph = lessons.settings, whole.graph

    teacher = whole.teacher(settings, start=lessons.start)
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
    )
    if learnt := lessons.model:
        model = replace(
            model,
            ranker=learnt.ranker,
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
    )
    return replace(data, manifest=manifest)
