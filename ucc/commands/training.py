"""One training, from files and the store to a published bundle."""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import joblib
import orjson
from threadpoolctl import threadpool_limits

from ucc.commands.export import holds_lists
from ucc.commands.input_files import InputFiles
from ucc.commands.terminal import err, out, progress_bars, show_lines
from ucc.commands.training_input import gather
from ucc_model.bundle.files import (
    list_bundles,
    read_bundle,
    source_digest,
    write_bundle,
)
from ucc_model.bundle.model import Data, Model
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases import promotion
from ucc_service.runtime.event_types import stored_effects
from ucc_service.runtime.seen import stored_seen_rules
from ucc_service.store.store import Store
from ucc_trainer.evaluation.report import (
    build_report,
    report_files,
    scores_table,
    with_validation_of,
)
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.reading.files import ReadOptions
from ucc_trainer.stopwatch import Stopwatch
from ucc_trainer.train import Outcome, Plan, train
from ucc_trainer.tuning.presets import SEARCHING

# Settings are searched again once the data is this many times as large, or as small.
OUTGROWN = 3


@dataclass(frozen=True)
class Request:
    file: Path | None = None
    items: Path | None = None
    append: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    plan: Plan = field(default_factory=Plan)
    search: bool = False
    device: str = "auto"
    keep: int = promotion.KEPT_MODELS
    fresh: bool = False


def train_and_publish(home: Home, request: Request) -> Outcome:
    if request.file and holds_lists(request.file):
        raise UserError(f"{request.file} holds lists from `ucc export`, and not what users did.")
    stopwatch = Stopwatch()
    with ExitStack() as stack:
        progress = progress_bars()
        # BLAS and FAISS count the host's cores. joblib also reads a container's CPU quota.
        if joblib.cpu_count() < (os.cpu_count() or 1):
            stack.enter_context(threadpool_limits(joblib.cpu_count()))
        fitter = stack.enter_context(Fitter(request.device, progress))  # torch loads while we read
        source = source_digest(request.file, request.items)
        files = InputFiles.of(home, request.options)
        export = files.interactions(request.file) if request.file else None
        if export:
            show_lines(export.summary.lines())
        take_turn(home, stack)
        store = stack.enter_context(Store(home))
        data, imported = gather(home, store, files, export, request.items, request.append)
        data = replace(data, manifest=replace(data.manifest, source=source))
        plan = _with_last_settings(request, home, store, data)
        if not (request.search or request.fresh):
            plan = replace(plan, live=_live_model(home, store))
        with store.reading() as reader:
            plan = replace(
                plan, effects=stored_effects(reader), seen_rules=stored_seen_rules(reader)
            )

        err.print(f"Training on {fitter.hardware}.")
        stopwatch.lap("reading")
        with progress:
            outcome = train(data, plan, fitter, stopwatch)
        summary, manifest = export.summary if export else None, outcome.model.data.manifest
        report = build_report(outcome, summary, stopwatch.laps, fitter.busy_seconds)
        if plan.live and manifest.validated_as:
            earlier = home.models / plan.live.version / "report.json"
            report = with_validation_of(orjson.loads(earlier.read_bytes()), report)
            err.print(
                f"Updated the live model, as {manifest.drift:.1%} of the liked pairs have changed "
                f"since model {manifest.validated_as} was validated. --fresh trains from the start."
            )
        write_bundle(home.models, outcome.model, report_files(report, summary))
        reason = promotion.publish(home, store, manifest, imported)
        if reason in (None, promotion.HELD):
            files.remember(store)
        promotion.prune(home, store, request.keep)

    out.print(report["verdict"])
    if outcome.evidence.scores:
        out.print(scores_table(outcome.evidence.scores))
    out.print(f"Report: {home.models / manifest.version / 'report.html'}")
    if reason not in (None, promotion.HELD):
        raise UserError(
            f"Model {manifest.version} was refused, and the old one stays. "
            f"{reason} `ucc promote` overrides."
        )
    out.print(f"Model {manifest.version} is " + (f"saved. {reason}" if reason else "live."))
    return outcome


def take_turn(home: Home, stack: ExitStack) -> None:
    try:
        stack.enter_context(home.lock("train", wait=0))
    except BlockingIOError:
        err.print("Waiting for another training in this home to finish.")
        stack.enter_context(home.lock("train"))


def _live_model(home: Home, store: Store) -> Model | None:
    with suppress(UserError):  # damaged, or with a signal that has been removed
        if release := store.release():
            return read_bundle(home.models / release.model)
    return None


def _with_last_settings(request: Request, home: Home, store: Store, data: Data) -> Plan:
    plan, release = request.plan, store.release()
    if request.search or plan.preset not in SEARCHING or release is None:
        return plan
    live = next((each for each in list_bundles(home.models) if each.version == release.model), None)
    if live is None or live.preset != plan.preset or not live.recall:
        return plan
    if not 1 / OUTGROWN < data.events.count_pairs() / live.interactions < OUTGROWN:
        return plan
    err.print(f"Reusing the settings of model {live.version}. To search again, pass --search.")
    return replace(plan, reused=live.settings)
