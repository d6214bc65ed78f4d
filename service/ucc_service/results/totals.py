"""Sums of the stored counts and credits."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Table, case, func, select

from ucc_service.results.lift import Sample
from ucc_service.store.reader import Reader
from ucc_service.store.tables import activity, credits, new_items_shown, participants, shown

MEASURES = "clicks", "purchases", "value"


@dataclass
class Totals:
    lists: int = 0
    shown: int = 0
    """Entries of those lists."""
    clicks: int = 0
    purchases: int = 0
    value: float = 0.0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.lists + other.lists,
            self.shown + other.shown,
            self.clicks + other.clicks,
            self.purchases + other.purchases,
            round(self.value + other.value, 6),
        )


def totals_by(
    reader: Reader, by: Sequence[str], first_day: int = 0, **only: str
) -> dict[tuple[Any, ...], Totals]:
    """In the order of the keys, which hold the columns that `by` names.

    Args:
        first_day: In days since 1970. A click or purchase belongs to the day of its list.
        only: The value that a column must have.
    """
    found = defaultdict[tuple[Any, ...], Totals](Totals)
    for table, measures in ((shown, ("lists", "shown")), (credits, MEASURES)):
        conditions = [table.c.day >= first_day, *(table.c[name] == only[name] for name in only)]
        _add_sums(found, reader, table, by, measures, conditions)
    return dict(sorted(found.items()))


def item_totals(reader: Reader, item_ids: Collection[str], first_day: int) -> dict[str, Totals]:
    """For a page of items. `shown` counts only the places that an item was given as a new one."""
    found = defaultdict[tuple[Any, ...], Totals](Totals)
    for table, measures in ((new_items_shown, ("shown",)), (credits, MEASURES)):
        conditions = [table.c.day >= first_day, table.c.item_id.in_(item_ids)]
        _add_sums(found, reader, table, ["item_id"], measures, conditions)
    return {item_id: found[item_id,] for item_id in item_ids}


def activity_since(reader: Reader, first_hour: int) -> list[tuple[int, str, int]]:
    """Rows of an hour, a name from `counts.py`, and a count."""
    rows = reader.connection.execute(select(activity).where(activity.c.hour >= first_hour))
    return [(hour, name, count) for hour, name, count in rows]


def samples_of(reader: Reader, experiment: str) -> dict[str, dict[str, Sample]]:
    """By variant and measure. Every user who was served a list counts, clicks or none."""
    own = credits.c.user_id, credits.c.variant
    by_user = (
        select(*own, *(func.sum(credits.c[name]).label(name) for name in MEASURES))
        .where(credits.c.experiment == experiment)
        .group_by(*own)
        .subquery()
    )
    variant, of_experiment = participants.c.variant, participants.c.experiment == experiment
    counted = select(variant, func.count()).where(of_experiment).group_by(variant)
    found = {
        name: dict.fromkeys(MEASURES, Sample(users))
        for name, users in reader.connection.execute(counted)
    }
    sums = [
        func.sum(term)
        for total in (by_user.c[name] for name in MEASURES)
        for term in (case((total != 0, 1), else_=0), total, total * total)
    ]
    is_same_user = (by_user.c.user_id == participants.c.user_id) & (by_user.c.variant == variant)
    summed = select(variant, *sums).join_from(by_user, participants, is_same_user & of_experiment)
    for name, *values in reader.connection.execute(summed.group_by(variant)):
        for at, measure in enumerate(MEASURES):
            active, total, squares = map(float, values[3 * at : 3 * at + 3])
            found[name][measure] = Sample(found[name][measure].users, int(active), total, squares)
    return found


def _add_sums(
    found: defaultdict[tuple[Any, ...], Totals],
    reader: Reader,
    table: Table,
    by: Sequence[str],
    measures: Sequence[str],
    conditions: Sequence[Any],
) -> None:
    keys = [table.c[name] for name in by]
    query = select(*keys, *(func.sum(table.c[name]) for name in measures))
    for row in reader.connection.execute(query.where(*conditions).group_by(*keys)):
        for name, total in zip(measures, row[len(by) :], strict=True):
            exact = round(float(total or 0), 6) if name == "value" else int(total or 0)
            setattr(found[row[: len(by)]], name, exact)
