"""Which events are clicks on a list, and which purchases those clicks led to.

Crediting runs in the transaction that stores the events. It reads them back from the store, so a
retry counts once, and a click that arrives after its purchase still gets the credit.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, select

from ucc_model.data.effects import Effect, Effects, type_key
from ucc_service.results.counts import DAY
from ucc_service.results.list_ids import ListIds
from ucc_service.store.records import NewEvent
from ucc_service.store.tables import credits, events
from ucc_service.store.writer import Writer, in_groups

CLICK_WINDOW, PURCHASE_WINDOW = DAY, 7 * DAY
"""From a list to its click, and from a click to its purchase. Ad platforms commonly use these."""
CLOCK_SKEW = 300
"""By how many seconds a shop's clock may date a click before its list."""
LARGEST_VALUE = 1e12
"""Values are cut to this, so that no sum of squares overflows."""

_PURCHASE_WORDS = re.compile("purchas|buy|bought|order|transaction|paid|checkoutcomplete")

Pair = tuple[str, str]
"""A user id and an item id."""


class StoredEvent(NamedTuple):
    user_id: str
    item_id: str
    position: int
    time: float
    type: str
    value: float | None
    list_id: str | None


class Credit(NamedTuple):
    """One click or one purchase, as a row of the credits table."""

    user_id: str
    item_id: str
    position: int
    time: float
    list_key: str
    day: int
    scenario: str
    variant: str
    experiment: str
    place: int
    source: str
    clicks: int
    purchases: int
    value: float


class Creditor:
    """For one request."""

    def __init__(self, ids: ListIds, effects: Effects) -> None:
        self._read = cache(ids.read)
        self._is_like = cache(lambda type_: effects.of(type_) is Effect.LIKE)
        self._is_purchase = cache(lambda type_: bool(_PURCHASE_WORDS.search(type_key(type_))))

    def credit(self, writer: Writer, request: Sequence[NewEvent], received: float) -> None:
        """Store the credits that follow from events which the writer has just been given."""
        relevant = [each for each in request if each.list_id or self._is_purchase(each.type)]
        if not relevant:
            return
        since = min(received, *(received if e.time is None else e.time for e in relevant))
        clicks = select(credits).where(
            credits.c.clicks > 0, credits.c.time >= since - PURCHASE_WINDOW
        )
        earlier = _by_pair(writer, clicks, {(each.user_id, each.item_id) for each in relevant})
        pairs = {(each.user_id, each.item_id) for each in relevant if each.list_id} | set(earlier)
        latest = select(*(events.c[name] for name in StoredEvent._fields))
        found = [
            credit
            for pair, rows in _by_pair(writer, latest.where(events.c.time >= since), pairs).items()
            for credit in self.credits_of(
                map(StoredEvent._make, rows), map(Credit._make, earlier.get(pair, ()))
            )
        ]
        writer.insert_rows(credits, found)

    def credits_of(
        self, pairs_events: Iterable[StoredEvent], earlier_clicks: Iterable[Credit] = ()
    ) -> Iterator[Credit]:
        """The credits for one user's events on one item, beside the clicks already stored."""
        waiting = sorted(earlier_clicks, key=_order, reverse=True)
        clicked = {each.list_key for each in waiting}
        last_click = None
        for event in sorted(pairs_events, key=_order):
            while waiting and _order(waiting[-1]) <= _order(event):
                last_click = waiting.pop()
            if not self._is_like(event.type):
                continue
            if not self._is_purchase(event.type):
                click = self._click(event, CLICK_WINDOW)
                if click and click.list_key not in clicked:
                    clicked.add(click.list_key)
                    last_click = click
                    yield click
            elif cause := self._click(event, PURCHASE_WINDOW) or _if_recent(last_click, event):
                value = round(max(-LARGEST_VALUE, min(event.value or 0.0, LARGEST_VALUE)), 6)
                yield cause._replace(
                    position=event.position, time=event.time, clicks=0, purchases=1, value=value
                )

    def _click(self, event: StoredEvent, window: float) -> Credit | None:
        """The event as a click, if it names a genuine and recent list that held its item."""
        served = self._read(event.list_id) if event.list_id else None
        if not served or not -CLOCK_SKEW <= event.time - served.time <= window:
            return None
        if (found := served.find(event.item_id)) is None:
            return None
        return Credit(*event[:4], served.key, served.time // DAY, *served.label, *found, 1, 0, 0.0)


def _if_recent(click: Credit | None, purchase: StoredEvent) -> Credit | None:
    return click if click and purchase.time - click.time <= PURCHASE_WINDOW else None


def _order(row: StoredEvent | Credit) -> tuple[float, int]:
    return row.time, row.position


def _by_pair(writer: Writer, query: Select[Any], pairs: set[Pair]) -> dict[Pair, list[Any]]:
    """A query's rows for these pairs. Its first two columns are the user id and the item id."""
    user_column, item_column, *_ = query.selected_columns
    found = defaultdict(list)
    by_user = defaultdict(list)  # one sort of all the pairs would hold up the event loop
    for pair in pairs:
        by_user[pair[0]].append(pair)
    for some in in_groups([pair for own in by_user.values() for pair in own]):
        wanted, (user_ids, item_ids) = set(some), map(set, zip(*some, strict=True))
        narrowed = query.where(user_column.in_(user_ids), item_column.in_(item_ids))
        for row in writer.connection.execute(narrowed):
            if (pair := (row.user_id, row.item_id)) in wanted:
                found[pair].append(row)
    return found
