"""Reads a bundle of format 1 as today's parts. Its files are never changed.

It has no ranker, so it serves its stored lists, and the student alone where those do not apply.
"""

from typing import Any

import numpy as np

from ucc_model.arrays import Lists
from ucc_model.bundle.model import SERVED
from ucc_model.bundle.parts import SIGNAL, Part, events_part, ranker_part
from ucc_model.data.effects import type_name
from ucc_model.data.events import EARLIEST_TIME, NO_ORDER, Events
from ucc_model.ranking.ranker import Ranker


def upgrade_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    recall = stored["recall"]
    served = {SERVED: recall[stored["settings"]["stage"]]} if recall else {}
    return stored | {"recall": recall | served, "protocol": "latest of each user"}


def upgrade(fields: dict[str, Any]) -> dict[str, Part]:
    """`fields` holds the bundle's arrays and values, by their dotted names."""

    def under(prefix: str) -> Part:
        return {name[len(prefix) :]: fields[name] for name in fields if name.startswith(prefix)}

    events, users, items = (
        _events(under("data.history.")),
        fields["user_vectors"],
        under("scorer.index."),
    )
    liked = Lists(**under("liked.")).edges(len(items["vectors"]))
    return {
        "events": events_part(events),
        "catalogue": under("data.catalogue."),
        "users": {"ids": events.user_ids[: len(users)], "vectors": users},
        "items": {"ids": events.item_ids[: len(items["vectors"])], **items},
        "directions": under("directions."),
        "liked": {"offsets": liked.indptr, "values": liked.indices},
        "generated": under("generated."),
        "text": under("text.") | under("text.postings."),
        "ranker": ranker_part(Ranker.of_student()) | {"has_clock": False, "type_weights": {}},
        "lists": under("candidates.")
        | {"types": {each: "dislike" if each == "dislike" else "like" for each in events.types}},
        f"{SIGNAL}student": {},
    }


def _events(history: Part) -> Events:
    """It kept one entry for each user, item and type, with the first and the last time."""
    # A place on a LightGCN line was kept as a tiny time.
    first, last = (history[name] * (history[name] > EARLIEST_TIME) for name in ("first", "last"))
    repeated = np.flatnonzero(last > first)
    time = np.concatenate([first, last[repeated]])
    order = np.argsort(time, kind="stable")
    entries = np.concatenate([np.arange(len(first)), repeated])[order]
    return Events(
        user_ids=history["user_ids"],
        item_ids=history["item_ids"],
        types=[type_name(each) for each in history["types"]],
        order_ids=[NO_ORDER],
        user=history["user"][entries],
        item=history["item"][entries],
        type=history["type"][entries],
        order=np.zeros(len(entries), np.int32),
        time=time[order],
        quantity=np.zeros(len(entries), np.float32),
    )
