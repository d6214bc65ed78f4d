"""Whether a file may replace the stored history or catalogue, and what a rollback must undo.

An export is judged by itself against the one that it replaces. Live events count on neither
side, since no import can take them away.
"""

from dataclasses import dataclass

import numpy as np

from ucc_model.arrays import Mask, Rows
from ucc_model.data.catalogue import Catalogue
from ucc_model.data.events import EARLIEST_TIME, Events
from ucc_model.data.ids import Vocabulary

# These are set by reasoning, not tuned.
SMALLEST_SIZE = 0.75
"""Of rows, users and listed items. A rolling window shrinks by less between two exports."""
SMALLEST_SPAN = 0.5
SMALLEST_IN_SHARED_PERIOD = 0.9
"""Of rows and users. A period that is past changes only by corrections."""
SMALLEST_OVERLAP = 0.1
"""Of users or of items. Below it in both, the file is some other shop's or has other ids."""
STRAY_TIMES = 0.01
"""This share of rows at either end does not count towards a period."""

APPEND = "To add a file, use --append."


@dataclass(frozen=True)
class Import:
    """What a training's files do to the stored data."""

    refusal: str | None = None
    drops_history: bool = False
    replaces_catalogue: bool = False


def history_refusal(stored: Events, live: Events, export: Events) -> str | None:
    """The reason to think that an export is cut off, stale or foreign, if there is one."""
    replaced = stored.take(~has_pair(stored, live))
    if not len(replaced):
        return None
    if reason := _fewer(export, replaced, SMALLEST_SIZE, ""):
        return reason
    known_users = _rows_in(replaced.user_ids, export.user_ids)[replaced.user] >= 0
    known_items = _rows_in(replaced.item_ids, export.item_ids)[replaced.item] >= 0
    if max((known_users & ~replaced.by_guest).mean(), known_items.mean()) < SMALLEST_OVERLAP:
        return (
            f"The export has hardly any of the stored users or items. Is it the right one? {APPEND}"
        )
    if export.has_times and replaced.has_times:
        return _period_refusal(replaced, export)
    return None


def catalogue_refusal(stored: Catalogue, items_file: Catalogue) -> str | None:
    if items_file.listed is None or stored.listed is None:
        return None
    new, old = len(items_file.listed), len(stored.listed)
    if new < SMALLEST_SIZE * old:
        return (
            f"Its catalogue has {new:,} items, sharply fewer than the stored {old:,}. "
            "Was the items file cut off?"
        )
    return None


def drops_history(stored: Events, new: Events) -> bool:
    return len(new) < len(stored) or not has_pair(stored, new).all()


def has_pair(events: Events, other: Events) -> Mask:
    """For each entry of `events`: does `other` have an event of that user on that item?"""
    user = _rows_in(events.user_ids, other.user_ids)[events.user]
    item = _rows_in(events.item_ids, other.item_ids)[events.item]
    keys = np.where((user >= 0) & (item >= 0), user * len(other.item_ids) + item, -1)
    others = np.append(np.sort(other.pair_keys()), np.iinfo(np.int64).max)
    found: Mask = others[np.searchsorted(others, keys)] == keys
    return found


def _period_refusal(replaced: Events, export: Events) -> str | None:
    (old_start, old_end), (start, end) = _period(replaced), _period(export)
    if export.time.max() < old_end:
        days = (replaced.time.max() - export.time.max()) / 86_400
        return f"The export ends {days:,.1f} days too early. Is it old, or cut off? {APPEND}"
    if end - start < SMALLEST_SPAN * (old_end - old_start):
        return (
            f"The export spans {(end - start) / 86_400:,.1f} days, and the stored one "
            f"{(old_end - old_start) / 86_400:,.1f}. Was it cut off? {APPEND}"
        )
    new, old = (
        each.take((each.time >= start) & (each.time <= old_end)) for each in (export, replaced)
    )
    return _fewer(new, old, SMALLEST_IN_SHARED_PERIOD, " in the period that both cover")


def _fewer(export: Events, replaced: Events, share: float, where: str) -> str | None:
    counts = {
        "rows": (len(export), len(replaced)),
        "users": (_count_users(export), _count_users(replaced)),
    }
    for name, (new, old) in counts.items():
        if new < share * old:
            return (
                f"The export has {new:,} {name}{where}, sharply fewer than the stored {old:,}. "
                f"Was it cut off? {APPEND}"
            )
    return None


def _count_users(events: Events) -> int:
    return int(np.count_nonzero(np.bincount(events.user)))


def _period(events: Events) -> tuple[float, float]:
    dated = events.time[events.time > EARLIEST_TIME]
    start, end = np.quantile(dated, [STRAY_TIMES, 1 - STRAY_TIMES], method="nearest")
    return float(start), float(end)


def _rows_in(ids: list[str], others: list[str]) -> Rows:
    """Each id's row among the others, or -1."""
    rows = Vocabulary(others).rows
    return np.array([rows.get(id_, -1) for id_ in ids], np.int64)
