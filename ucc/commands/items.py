"""Applies an items file to the service, with no training."""

import secrets
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ucc.commands.input_files import InputFiles
from ucc.commands.terminal import out
from ucc.commands.training import take_turn
from ucc.commands.training_input import gather_catalogue, require_shared_ids
from ucc_model.bundle.files import read_bundle, write_bundle
from ucc_model.bundle.model import Model
from ucc_model.data.catalogue import Catalogue
from ucc_model.errors import UserError
from ucc_service.home import Home
from ucc_service.releases import imports, promotion
from ucc_service.runtime.state import require_release
from ucc_service.store.records import ItemField
from ucc_service.store.store import Store
from ucc_trainer.reading.options import ReadOptions


def apply_items_file(home: Home, path: Path, options: ReadOptions, force: bool) -> None:
    files = InputFiles.of(home, options)
    with ExitStack() as stack:
        take_turn(home, stack)
        store = stack.enter_context(Store(home))
        _, with_history, with_catalogue = require_release(home, store).bundles
        read = {each: read_bundle(home.models / each) for each in {with_history, with_catalogue}}
        model, stored = read[with_history], read[with_catalogue].data.catalogue

        events = model.data.events
        items_file = files.items(path, events.item_ids).catalogue
        require_shared_ids(items_file, events)
        if not force and (reason := imports.catalogue_refusal(stored, items_file)):
            raise UserError(f"{path} was not applied. {reason} --force overrides.")
        with store.reading() as reader:
            fields = reader.records(ItemField)
        catalogue = gather_catalogue(stored, Catalogue(), items_file, fields)
        catalogue = catalogue.following(stored, events.item_ids)
        promotion.publish_catalogue(home, store, _write_copy(home, model, catalogue))
        files.remember(store)

    arrived, dropped = (
        len(new.keys() - old.keys())
        for new, old in [(catalogue.arrived, stored.arrived), (catalogue.dropped, stored.dropped)]
    )
    listed = len(catalogue.listed or ())
    out.print(f"The catalogue has {listed:,} items. {arrived:,} are new, and {dropped:,} are gone.")


def _write_copy(home: Home, model: Model, catalogue: Catalogue) -> str:
    """Returns its version. In a bundle, the catalogue reaches backups and other hosts."""
    old = model.data.manifest
    version = old.version.partition(promotion.COPY)[0] + promotion.COPY + secrets.token_hex(2)
    manifest = replace(
        old,
        version=version,
        created=old.created + 0.001,  # as old as its model, but the later of the two
        listed_items=len(catalogue.listed or ()),
    )
    reports = {
        each.name: each.read_bytes() for each in (home.models / old.version).glob("report.*")
    }
    data = replace(model.data, manifest=manifest, catalogue=catalogue)
    write_bundle(home.models, replace(model, data=data), reports)
    return version
