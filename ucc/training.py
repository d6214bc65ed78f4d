"""One training, from files and the log to a published bundle."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path

from model.bundle import DamagedBundleError, list_bundles, read_bundle, source_digest, write_bundle
from model.catalogue import Catalogue
from model.errors import UserError
from model.history import History, merge
from model.saved import Data, Manifest
from service import records, releases
from service.home import Home
from service.log import Log
from service.records import Record
from trainer.fitter import Fitter
from trainer.presets import SEARCHING
from trainer.reading.files import Export, ReadOptions, read_interactions, read_items
from trainer.report import build_report, report_files, scores_table
from trainer.train import Outcome, Plan, train
from ucc.terminal import err, out, progress_bars, show_lines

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
    keep: int = releases.KEPT_MODELS


def train_and_publish(home: Home, request: Request) -> Outcome:
    began = time.perf_counter()
    with ExitStack() as stack:
        progress = progress_bars()
        fitter = stack.enter_context(Fitter(request.device, progress))  # torch loads while we read
        source = source_digest(request.file, request.items)
        export = read_interactions(request.file, request.options) if request.file else None
        listed = read_items(request.items, request.options) if request.items else Catalogue()
        if export:
            show_lines(export.summary.lines())
        _take_turn(home, stack)
        log = stack.enter_context(Log(home))
        with log.reading() as reader:
            changes = reader.after(0)
        replaces = export is not None and not request.append
        stored = _stored_data(
            home, log, needed=not replaces, wanted_for_catalogue=not request.items
        )
        if not export and not stored:
            raise UserError(f"There is no stored history in {home.root}. Run `ucc train FILE`.")
        history = _history(None if replaces else stored, export, changes)
        catalogue = _catalogue(stored, export, listed, changes, history)
        plan = _with_last_settings(request, home, log, history)

        err.print(f"Training on {fitter.hardware}.")
        with progress:
            position = changes[-1].position if changes else 0
            outcome = train(history, catalogue, plan, fitter, position, source)
        summary, manifest = export.summary if export else None, outcome.model.data.manifest
        report = build_report(outcome, summary, time.perf_counter() - began)
        write_bundle(home.models, outcome.model, report_files(report, summary))
        reason = releases.publish(home, log, manifest)
        releases.prune(home, log, request.keep)

    out.print(report["verdict"])
    if outcome.scores:
        out.print(scores_table(outcome.scores))
    out.print(f"Report: {home.models / manifest.version / 'report.html'}")
    if reason not in (None, releases.HELD):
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


def _stored_data(home: Home, log: Log, needed: bool, wanted_for_catalogue: bool) -> Data | None:
    release = log.release()
    try:
        return read_bundle(home.models / release.data).data if release else None
    except DamagedBundleError as error:
        if needed:
            raise
        if wanted_for_catalogue:
            err.print(f"{error}. Its catalogue is lost, so give --items again if you had one.")
        return None


def _history(stored: Data | None, export: Export | None, changes: list[Record]) -> History:
    now = time.time()
    erasures = [change for change in changes if change.kind == records.ERASURE]
    parts = [
        History.of(
            (c.subject, c.item, c.detail, c.time) for c in changes if c.kind == records.EVENT
        )
    ]
    if stored:
        since = {
            each.subject: inf for each in erasures if each.position > stored.manifest.log_position
        }
        parts.append(stored.history.without(since, now))
    if export:
        parts.append(export.history.without({each.subject: each.time for each in erasures}, now))
    return merge(parts)


def _catalogue(
    stored: Data | None,
    export: Export | None,
    listed: Catalogue,
    changes: list[Record],
    history: History,
) -> Catalogue:
    """From weakest to strongest: titles in the export, the items file, and fields set over HTTP."""
    catalogue = stored.catalogue if stored else Catalogue()
    if export:
        in_export = export.catalogue
        catalogue = (
            catalogue.under(in_export) if catalogue.listed is None else in_export.under(catalogue)
        )
    fields = [change for change in changes if change.kind == records.FIELD]
    patched = Catalogue(
        {change.item: change.content for change in fields if change.detail == "title"},
        {change.item: change.content for change in fields if change.detail == "categories"},
    )
    catalogue = catalogue.under(listed).under(patched)
    if listed.listed and not set(listed.listed).intersection(history.item_ids):
        raise UserError(
            "The items file has none of the interactions' items: it has ids like "
            f"{listed.listed[:3]}, and they have ids like {history.item_ids[:3]}. "
            "Name its column with --items-column item=NAME."
        )
    return catalogue


def _with_last_settings(request: Request, home: Home, log: Log, history: History) -> Plan:
    release = log.release()
    if request.search or request.plan.preset not in SEARCHING or release is None:
        return request.plan
    pairs = history.count_pairs()

    def serves(live: Manifest) -> bool:
        alike = live.interactions / OUTGROWN < pairs < live.interactions * OUTGROWN
        return (
            live.version == release.model
            and live.preset == request.plan.preset
            and bool(live.recall)
            and alike
        )

    for live in filter(serves, list_bundles(home.models)):
        err.print(f"Reusing the settings of model {live.version}. To search again, pass --search.")
        return replace(request.plan, reused=live.settings)
    return request.plan
