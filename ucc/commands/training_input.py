"""What a training reads: files, the stored data and live events, merged by their precedence."""

import time
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from ucc.commands.input_files import InputFiles
from ucc.commands.terminal import err
from ucc_model.bundle.files import DamagedBundleError
from ucc_model.bundle.model import Data, Manifest
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.events import Events, concatenate, merge
from ucc_model.data.live_catalogue import ATTRIBUTE
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases import imports
from ucc_service.releases.imports import Import
from ucc_service.runtime.health import REPAIR, has_every_import
from ucc_service.runtime.state import whole_release
from ucc_service.store.records import Erasure, ItemField, Release
from ucc_service.store.store import Store
from ucc_trainer.reading.files import Export

FURTHEST_EAST = 14 * 3600
"""A time with no zone is read as UTC, so it may lie this far after the moment that it means."""


def gather(
    home: Home,
    store: Store,
    files: InputFiles,
    export: Export | None,
    items: Path | None,
    append: bool,
) -> tuple[Data, Import]:
    """All that a training reads, and what its files do to the stored data.

    The manifest says only how far the store was read.
    """
    with store.reading() as reader:
        release, position = reader.release(), reader.head
        erasures, fields = reader.records(Erasure), reader.records(ItemField)
        live = concatenate([Events.of(()), *reader.events()])
    replaces = export is not None and not append
    stored = _stored_data(home, release, is_built_on=not replaces) if release else None
    if not export and not stored:
        raise UserError(f"There is no stored history in {home.root}. Run `ucc train FILE`.")

    old = _stored_events(stored, erasures) if stored else Events.of(())
    new = _imported_events(export, erasures) if export else Events.of(())
    events = merge([new, live] if replaces else [old, new, live])
    items_file = files.items(items, events.item_ids).catalogue if items else Catalogue()
    require_shared_ids(items_file, events)
    old_catalogue, in_export = (
        each.catalogue if each else Catalogue() for each in (stored, export)
    )
    catalogue = gather_catalogue(old_catalogue, in_export, items_file, fields)
    catalogue = catalogue.following(old_catalogue, old.item_ids)

    refusal = imports.history_refusal(old, live, new) if replaces else None
    has_text = bool(in_export.titles or in_export.categories)
    imported = Import(
        refusal or imports.catalogue_refusal(old_catalogue, items_file),
        drops_history=replaces and imports.drops_history(old, events),
        replaces_catalogue=items_file.listed is not None or (replaces and has_text),
    )
    return Data(Manifest(log_position=position), events, catalogue), imported


def _stored_data(home: Home, release: Release, is_built_on: bool) -> Data | None:
    """If its bundle is damaged, that of the latest whole one, unless that would lose an import."""
    try:
        whole, _, data = whole_release(home, release)
    except DamagedBundleError:
        if is_built_on:
            raise
        err.print("No stored model is whole. If you had a catalogue, --items gives it again.")
        return None
    if whole.data != release.data and not has_every_import(home, whole.data, release.data):
        if is_built_on:
            raise DamagedBundleError(f"Model {release.data} is damaged. {REPAIR}")
        err.print(f"Model {release.data} is damaged, so the catalogue is that of {whole.data}.")
    return data


def _stored_events(stored: Data, erasures: list[Erasure]) -> Events:
    since = (each for each in erasures if each.position > stored.manifest.log_position)
    return stored.events.without({each.digest: inf for each in since}, time.time())


def _imported_events(export: Export, erasures: list[Erasure]) -> Events:
    doubt = 0 if export.has_zones else FURTHEST_EAST
    return export.events.without({each.digest: each.time + doubt for each in erasures}, time.time())


def gather_catalogue(
    stored: Catalogue, in_export: Catalogue, items_file: Catalogue, fields: list[ItemField]
) -> Catalogue:
    """From weakest to strongest: text in the export, an items file, and fields set over HTTP."""
    if items_file.listed is not None:
        # A column of the new file replaces the old one, so that a cell can be cleared.
        stored = Catalogue(
            {} if items_file.titles else stored.titles,
            {} if items_file.categories else stored.categories,
            descriptions={} if items_file.descriptions else stored.descriptions,
            vectors={} if items_file.vectors else stored.vectors,
        )
    known = stored.under(in_export) if stored.listed is None else in_export.under(stored)
    return _patched(known.under(items_file), fields)


def _patched(catalogue: Catalogue, fields: list[ItemField]) -> Catalogue:
    def values(name: str) -> dict[str, Any]:
        return {each.item_id: each.value for each in fields if each.name == name}

    vectors = catalogue.vectors | values("vector")
    return replace(
        catalogue,
        titles=catalogue.titles | values("title"),
        categories=catalogue.categories | values("categories"),
        descriptions=catalogue.descriptions | values("description"),
        vectors={id_: np.asarray(each, np.float32) for id_, each in vectors.items() if len(each)},
        attributes=catalogue.attributes.edited(
            (each.item_id, each.name.removeprefix(ATTRIBUTE), each.value)
            for each in fields
            if each.name.startswith(ATTRIBUTE)
        ),
    )


def require_shared_ids(items_file: Catalogue, events: Events) -> None:
    """Otherwise nothing would be both trained and listed, and every list would be empty."""
    if items_file.listed and not set(items_file.listed).intersection(events.item_ids):
        raise UserError(
            "The items file has none of the interactions' items: it has ids like "
            f"{items_file.listed[:3]}, and they have ids like {events.item_ids[:3]}. "
            "Name its column with --items-column item=NAME."
        )
