"""One training, from files and the log to a published bundle."""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from ucc.commands.input_files import InputFiles
from ucc.commands.terminal import err, out, progress_bars, show_lines
from ucc.commands.training_input import gather_catalogue, gather_events, require_shared_ids
from ucc_model.bundle.files import (
    DamagedBundleError,
    list_bundles,
    read_bundle,
    source_digest,
    write_bundle,
)
from ucc_model.bundle.model import Data, Manifest
from ucc_model.data.catalogue import Catalogue
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases import promotion
from ucc_service.runtime.event_types import stored_effects
from ucc_service.runtime.seen import stored_seen_rules
from ucc_service.store.records import Erasure, ItemField
from ucc_service.store.store import Store
from ucc_trainer.evaluation.report import build_report, report_files, scores_table
from ucc_trainer.fitting.fitter import Fitter
from ucc_trainer.reading.files import Export, ReadOptions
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


def train_and_publish(home: Home, request: Request) -> Outcome:
    stopwatch = Stopwatch()
    with ExitStack() as stack:
        progress = progress_bars()
        fitter = stack.enter_context(Fitter(request.device, progress))  # torch loads while we read
        source = source_digest(request.file, request.items)
        files = InputFiles.of(home, request.options)
        export = files.interactions(request.file) if request.file else None
        if export:
            show_lines(export.summary.lines())
        _take_turn(home, stack)
        store = stack.enter_context(Store(home))
        data = _gather(home, store, request, files, export, source)
        plan = _with_last_settings(request, home, store, data)
        with store.reading() as reader:
            plan = replace(
                plan, effects=stored_effects(reader), seen_rules=stored_seen_rules(reader)
            )

        err.print(f"Training on {fitter.hardware}.")
        stopwatch.lap("reading")
        with progress:
            outcome = train(data, plan, fitter, stopwatch)
        summary, manifest = export.summary if export else None, outcome.model.data.manifest
        report = build_report(outcome, summary, stopwatch.laps)
        write_bundle(home.models, outcome.model, report_files(report, summary))
        reason = promotion.publish(home, store, manifest)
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


def _take_turn(home: Home, stack: ExitStack) -> None:
    try:
        stack.enter_context(home.lock("train", wait=0))
    except BlockingIOError:
        err.print("Waiting for another training in this home to finish.")
        stack.enter_context(home.lock("train"))


def _gather(
    home: Home,
    store: Store,
    request: Request,
    files: InputFiles,
    export: Export | None,
    source: str,
) -> Data:
    """Its manifest says only where it came from."""
    with store.reading() as reader:
        release, position = reader.release(), reader.head
        erasures, fields = reader.records(Erasure), reader.records(ItemField)
        live_events = list(reader.events())
    builds_on_stored, stored = request.append or export is None, None
    try:
        stored = read_bundle(home.models / release.data).data if release else None
    except DamagedBundleError as error:
        if builds_on_stored:
            raise
        err.print(f"{error}. Its catalogue is lost: if you had one, --items gives it again.")
    if not export and not stored:
        raise UserError(f"There is no stored history in {home.root}. Run `ucc train FILE`.")
    events = gather_events(
        stored if builds_on_stored else None,
        export.events if export else None,
        live_events,
        erasures,
    )
    items = request.items
    items_file = files.items(items, events.item_ids).catalogue if items else Catalogue()
    require_shared_ids(items_file, events)
    old, in_export = (each.catalogue if each else Catalogue() for each in (stored, export))
    catalogue = gather_catalogue(old, in_export, items_file, fields)
    return Data(Manifest(log_position=position, source=source), events, catalogue)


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
