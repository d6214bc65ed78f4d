"""Which items meet a condition, and which share a value of an attribute."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from itertools import filterfalse
from math import isfinite

import numpy as np

from ucc_model.arrays import Mask, Rows
from ucc_model.data.attribute_values import CATEGORIES, GROUP, Key, Kind, date_seconds
from ucc_model.data.attributes import Column
from ucc_model.ranking.query import Query, QueryError
from ucc_model.ranking.served_items import ServedItems
from ucc_model.ranking.syntax import Condition, parse_condition

CACHED_FILTERS = 64
"""Each takes a byte for every item."""
ITEM_ID = "item_id"
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class Filters:
    """Masks are by item row and as long as `ServedItems`' own. They are not to be changed."""

    def __init__(self, items: ServedItems) -> None:
        self._items, self._catalogue = items, items.catalogue
        self._cached = lru_cache(CACHED_FILTERS)(self._evaluate)

    def matching(self, conditions: Sequence[Condition]) -> Mask:
        """The items that meet all of them. One that lacks the attribute meets only !=."""
        versions = map(self.version, conditions)
        return self._cached(tuple(conditions), len(self._items), *versions)

    def version(self, condition: Condition) -> tuple[bool, int]:
        """It changes with each edit that could make an item meet the condition, or no longer."""
        if condition.name == ITEM_ID or self._means_categories(condition.name):
            return False, self._catalogue.categories_version
        return True, self.column(condition.name, condition.option).version

    def keys_reader(self, name: str, option: str) -> Callable[[int], Sequence[Key]]:
        """From an item's row to its values of an attribute."""
        if self._means_categories(name):
            ids = self._items.ids.ids
            return lambda row: self._catalogue.describe(ids[row])["categories"]
        return self.column(name, option).keys

    def holding(self, name: str, keys: Collection[Key]) -> Mask:
        """The items with any of these values of an attribute."""
        length = len(self._items.shown)
        if self._means_categories(name):
            return self._catalogue.in_categories(map(str, keys), length)
        column = self._catalogue.attributes[name]
        return column.holds_any(keys).take(column.codes(length))

    @property
    def has_variants(self) -> bool:
        column = self._catalogue.attributes.get(GROUP)
        return column is not None and bool(column.kinds)

    def variants_of(self, rows: Rows) -> Rows:
        """Of a catalogue that has variants: all that belong to the same products as these."""
        return self._catalogue.attributes[GROUP].rows_like(rows)

    def column(self, name: str, option: str) -> Column:
        known = self._catalogue.attributes
        if name not in known:
            by_spelling = {each.casefold(): each for each in known}
            close = get_close_matches(name.casefold()[:100], by_spelling, 1, 0.5)
            hint = f" Did you mean {by_spelling[close[0]]!r}?" if close else ""
            raise QueryError(option, f"No item has the attribute {name!r}.{hint}")
        return known[name]

    def _means_categories(self, name: str) -> bool:
        return name == "categories" or (
            name in CATEGORIES and name not in self._catalogue.attributes
        )

    def _evaluate(self, conditions: tuple[Condition, ...], *_cache_key: object) -> Mask:
        mask = np.ones(len(self._items.shown), bool)
        for condition in conditions:
            found = self._meeting(condition)
            mask &= ~found if condition.operator == "!=" else found
        return mask

    def _meeting(self, condition: Condition) -> Mask:
        """With != taken as =."""
        name, length = condition.name, len(self._items.shown)
        if name != ITEM_ID and not self._means_categories(name):
            column = self._catalogue.attributes[name]
            return _values_meeting(column, condition).take(column.codes(length))
        if condition.operator in _COMPARISONS:
            raise _wrong_type(condition, [Kind.TEXT])
        if name != ITEM_ID:
            return self.holding(name, condition.values)
        mask = np.zeros(length, bool)
        mask[self._items.ids.find(condition.values)] = True
        return mask


def conditions_of(query: Query) -> tuple[Condition, ...]:
    conditions = [parse_condition(each, "where") for each in query.where]
    if query.category:
        conditions.append(Condition("categories", "=", tuple(query.category), "category"))
    return tuple(conditions)


def unknown_among(query: Query, items: ServedItems) -> list[str]:
    """The ids to be sorted that the service has never heard of, if the filters let them pass."""

    def holds(condition: Condition, item_id: str) -> bool:
        is_equal = condition.name == ITEM_ID and item_id in condition.values
        return is_equal != (condition.operator == "!=")

    conditions, left_out = conditions_of(query), {*query.exclude, *query.basket}
    given = () if query.kind == "buy-again" else query.among or ()
    return [
        item_id
        for item_id in dict.fromkeys(filterfalse(items.ids.rows.__contains__, given))
        if item_id not in left_out and all(holds(condition, item_id) for condition in conditions)
    ]


def _values_meeting(column: Column, condition: Condition) -> Mask:
    """By code. A written value is read as each kind that the column has."""
    found, kinds = np.zeros(len(column.numbers), bool), column.kinds
    compare = _COMPARISONS.get(condition.operator)
    keys: list[Key] = []
    dates: list[float] = []
    for text in condition.values:
        before = len(keys) + len(dates)
        if Kind.NUMBER in kinds and (number := _number(text)) is not None:
            keys.append(number)
        if Kind.DATE in kinds and (seconds := date_seconds(text)) is not None:
            dates.append(seconds)
        if Kind.BOOLEAN in kinds and not compare and text.lower() in _BOOLEANS:
            keys.append(_BOOLEANS[text.lower()])
        if Kind.TEXT in kinds and not compare:
            keys.append(text)
        if kinds and len(keys) + len(dates) == before:
            raise _wrong_type(condition, kinds)
    if not compare:
        found = column.holds_any(keys)
        return found | np.isin(column.seconds, dates) if dates else found
    for bound in keys:
        found |= compare(column.numbers, bound)
    for moment in dates:
        found |= compare(column.seconds, moment)
    return found


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return number if isfinite(number := float(text)) else None
    return None


def _wrong_type(condition: Condition, kinds: Collection[Kind]) -> QueryError:
    name, operator, values, option = condition
    return QueryError(
        option,
        f"The attribute {name!r} has the type {' or '.join(sorted(kinds))}, "
        f"so it cannot be tested with {operator}{'|'.join(values)}.",
    )
