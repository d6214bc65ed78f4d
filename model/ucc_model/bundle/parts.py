"""The named parts of a bundle. Every stored name is written out here, and follows from no class.

To add an entry, read it with a default. To change one's meaning, raise `files.FORMAT` and upgrade.
"""

from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np

from ucc_model.arrays import Lists
from ucc_model.bundle.model import Data, Manifest, Model, StoredLists
from ucc_model.cold.audience_weights import AudienceWeights
from ucc_model.cold.content_map import ContentMap
from ucc_model.data.attributes import Attributes, StoredColumn
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.events import Events
from ucc_model.data.text import TextIndex
from ucc_model.errors import UserError
from ucc_model.ranking.index import Index
from ucc_model.ranking.ranker import Ranker
from ucc_model.ranking.signal import known_signals

Part: TypeAlias = dict[str, Any]
"""Arrays, and values that JSON can hold."""

PART_VERSION = 1
SIGNAL = "signal-"


def to_parts(model: Model) -> dict[str, Part]:
    ranker, text, content, audience = model.ranker, model.text, model.content, model.audience
    return {
        "events": events_part(model.data.events),
        "catalogue": _catalogue_part(model.data.catalogue),
        "users": {"ids": model.user_ids, "vectors": model.user_vectors},
        "items": {"ids": model.item_ids, **_index_part(model.index)},
        "directions": _index_part(model.directions),
        "liked": _lists_part(model.liked),
        "generated": _lists_part(model.generated),
        "text": {
            "weights": text.weights,
            "items": text.items,
            "axes": text.axes,
            **_lists_part(text.postings),
        },
        "content": {
            "terms": content.terms,
            "weights": content.weights,
            "mean": content.mean,
            "blend": content.blend,
        },
        "audience": {
            "mix": audience.mix,
            "traits": audience.traits,
            "readiness": audience.readiness,
        },
        "teacher": {"table": model.teacher_table},
        "ranker": {
            **ranker_part(ranker),
            "has_clock": model.has_clock,
            "type_weights": model.type_weights,
        },
        **({"repeat-ranker": ranker_part(model.repeat_ranker)} if model.repeat_ranker else {}),
        "lists": {
            "rows": model.lists.rows,
            "scores": model.lists.scores,
            "types": model.lists.types,
        },
        **{SIGNAL + name: arrays for name, arrays in model.signals.items()},
    }


def from_parts(manifest: Manifest, parts: dict[str, Part]) -> Model:
    events, ranker = parts["events"], parts["ranker"]
    signals = {name.removeprefix(SIGNAL): parts[name] for name in parts if name.startswith(SIGNAL)}
    if missing := signals.keys() - known_signals().keys():
        raise UserError(
            f"Model {manifest.version} uses the signal {missing.pop()!r}, which this installation "
            "lacks. Install it, or train again."
        )
    data = Data(
        manifest,
        Events(
            user_ids=events["user_ids"],
            item_ids=events["item_ids"],
            types=events["types"],
            order_ids=events["order_ids"],
            user=events["user"],
            item=events["item"],
            type=events["type"],
            order=events["order"],
            time=events["time"],
            quantity=events["quantity"],
        ),
        _catalogue(parts["catalogue"]),
    )
    return Model(
        data,
        user_ids=parts["users"]["ids"],
        item_ids=parts["items"]["ids"],
        user_vectors=parts["users"]["vectors"],
        index=_index(parts["items"]),
        directions=_index(parts["directions"]),
        liked=_lists(parts["liked"]),
        generated=_lists(parts["generated"]),
        text=_text(parts["text"]),
        content_map=_content_map(parts["content"]) if "content" in parts else None,
        audience=_audience(parts.get("audience")),
        teacher_table=parts["teacher"]["table"] if "teacher" in parts else np.zeros((0, 0)),
        signals=signals,
        ranker=_ranker(ranker),
        repeat_ranker=_ranker(parts["repeat-ranker"]) if "repeat-ranker" in parts else None,
        has_clock=ranker["has_clock"],
        type_weights=ranker["type_weights"],
        lists=StoredLists(
            parts["lists"]["rows"], parts["lists"]["scores"], parts["lists"]["types"]
        ),
    )


def events_part(events: Events) -> Part:
    return {
        "user_ids": events.user_ids,
        "item_ids": events.item_ids,
        "types": events.types,
        "order_ids": events.order_ids,
        "user": events.user,
        "item": events.item,
        "type": events.type,
        "order": events.order,
        "time": events.time,
        "quantity": events.quantity,
    }


def ranker_part(ranker: Ranker) -> Part:
    return {
        "features": ranker.features,
        "limits": ranker.limits,
        "linear": ranker.linear,
        "hidden": ranker.hidden,
        "bias": ranker.bias,
        "output": ranker.output,
    }


def _ranker(part: Part) -> Ranker:
    return Ranker(
        features=part["features"],
        limits=part["limits"],
        linear=part["linear"],
        hidden=part["hidden"],
        bias=part["bias"],
        output=part["output"],
    )


def _catalogue_part(catalogue: Catalogue) -> Part:
    columns, vectors = catalogue.attributes.columns, catalogue.vectors
    return {
        "titles": catalogue.titles,
        "categories": catalogue.categories,
        "listed": catalogue.listed,
        "listed_at": catalogue.listed_at,
        "arrived": catalogue.arrived,
        "dropped": catalogue.dropped,
        "descriptions": catalogue.descriptions,
        "attribute_ids": catalogue.attributes.ids,
        "attribute_values": {name: column.values for name, column in columns.items()},
        "attribute_codes": np.array([column.codes for column in columns.values()], np.int32),
        "vector_ends": dict(zip(vectors, accumulate(map(len, vectors.values())), strict=True)),
        "vector_numbers": np.concatenate([[], *vectors.values()], dtype=np.float32),
    }


def _catalogue(part: Part) -> Catalogue:
    columns = {
        name: StoredColumn(values, part["attribute_codes"][at])
        for at, (name, values) in enumerate(part.get("attribute_values", {}).items())
    }
    ends = part.get("vector_ends", {})
    spans = zip(ends, pairwise([0, *ends.values()]), strict=True)
    return Catalogue(
        titles=part["titles"],
        categories=part["categories"],
        listed=part["listed"],
        listed_at=part["listed_at"],
        attributes=Attributes(part.get("attribute_ids", []), columns),
        arrived=part.get("arrived", {}),
        dropped=part.get("dropped", {}),
        descriptions=part.get("descriptions", {}),
        vectors={id_: part["vector_numbers"][start:end] for id_, (start, end) in spans},
    )


def _text(part: Part) -> TextIndex:
    axes = part.get("axes", np.zeros((0, 0), np.float32))
    return TextIndex(_lists(part), part["weights"], part["items"], axes)


def _content_map(part: Part) -> ContentMap:
    return ContentMap(part["terms"], part["weights"], part["mean"], part["blend"])


def _audience(part: Part | None) -> AudienceWeights:
    return (
        AudienceWeights(part["mix"], part["traits"], part["readiness"])
        if part
        else AudienceWeights()
    )


def _index_part(index: Index) -> Part:
    return {"vectors": index.vectors, "sketch": index.sketch, "agreement": index.agreement}


def _index(part: Part) -> Index:
    return Index(part["vectors"], part["sketch"], part["agreement"])


def _lists_part(lists: Lists) -> Part:
    return {"offsets": lists.offsets, "values": lists.values}


def _lists(part: Part) -> Lists:
    return Lists(part["offsets"], part["values"])
