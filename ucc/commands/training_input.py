"""What a training reads: files, the stored data and the log, merged by their precedence."""

import time
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from ucc_model.bundle.model import Data
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.events import Events, concatenate, merge
from ucc_model.data.live_catalogue import ATTRIBUTE
from ucc_model.errors import UserError
from ucc_service.store.records import Erasure, ItemField


def gather_events(
    stored: Data | None, imported: Events | None, live: list[Events], erasures: list[Erasure]
) -> Events:
    """`live` holds all of the store's events, in chunks."""
    now, parts = time.time(), []
    if stored:
        since = (each for each in erasures if each.position > stored.manifest.log_position)
        parts.append(stored.events.without({each.digest: inf for each in since}, now))
    if imported:
        parts.append(imported.without({each.digest: each.time for each in erasures}, now))
    return merge([*parts, concatenate(live)] if live else parts)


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
