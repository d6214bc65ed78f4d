"""Turns the rows of format 1's single table into rows of format 2's tables.

The migration and the restore of an old backup both use it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import orjson

from ucc_model.data.effects import type_key, type_name
from ucc_model.data.ids import Vocabulary
from ucc_service.store.records import NewEvent
from ucc_service.store.repeats import dated_identity

COLUMNS = "kind", "subject", "item", "detail", "time", "value", "position"

Rows = list[dict[str, Any]]


def upgraded(chunks: Iterable[Iterable[Sequence[Any]]]) -> Iterator[tuple[str, Rows]]:
    """Takes chunks of rows with `COLUMNS`, and yields a table's name with some of its rows."""
    spellings: defaultdict[str, Vocabulary] = defaultdict(Vocabulary)

    @cache
    def respell(type_: str) -> tuple[str, int]:
        """Two spellings of a type were two events, so each gets a copy number of its own."""
        return type_name(type_), spellings[type_key(type_)].add(type_)

    for chunk in chunks:
        by_table: defaultdict[str, Rows] = defaultdict(list)
        for kind, subject, item, detail, time, value, position in chunk:
            if kind == "event":
                type_, copy = respell(detail)
                event = NewEvent(subject, item, type_, time)
                table, row = (
                    "ucc_events",
                    event._asdict() | {"identity": dated_identity(event, copy)},
                )
            elif kind == "erasure":
                table, row = "ucc_erasures", {"digest": subject, "time": time, "is_merge": False}
            else:
                table, row = _with_content(kind, item, detail, time, orjson.loads(value), position)
            by_table[table].append(row | {"position": position})
        yield from by_table.items()


def _with_content(
    kind: str, item: str, detail: str, time: float, content: Any, position: int
) -> tuple[str, dict[str, Any]]:
    match kind, detail:
        case "field", _:
            return "ucc_item_fields", {
                "item_id": item,
                "name": detail,
                "value": content,
                "time": time,
            }
        case "placement", _:
            # Its time was a position, plus a half if it rested on changes that were stored with it.
            as_of = position if time % 1 else int(time)
            return "ucc_placements", {
                "item_id": item,
                "model": detail,
                "as_of": as_of,
                "cutoffs": None,
                **content,
            }
        case "refusal", _:
            return "ucc_refusals", {"model": detail, "reason": content, "time": time}
        case "setting", "release":
            return "ucc_release", content | {"catalogue": "", "replaced": {}}
        case "setting", "seen":
            rules = {type_name(type_): duration for type_, duration in content.items()}
            return "ucc_settings", {"name": detail, "value": rules}
    raise ValueError(f"format 1 has no record of kind {kind!r}")
