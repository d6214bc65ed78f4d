"""What a worker has served since it last wrote to the store."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from ucc_model.ranking.query import Entry
from ucc_service.results.list_ids import LATER, SOURCE_CODES, SOURCES, Label
from ucc_service.store import tables
from ucc_service.store.writer import Writer

HOUR, DAY = 3600, 86_400
LATENCY_BOUNDS = [*(0.0001 * 2 ** (step / 2) for step in range(35)), inf]
"""In seconds, from 0.1 ms to 13 s. Each is 41% above the last."""

# The names in the activity table. A read that works is counted under its latency's bound.
WRITES, EVENTS, CHECKS = "writes", "events", "checks"
REFUSED, FAILED_READS, FAILED_WRITES = "refused", "failed reads", "failed writes"
LATENCY_NAMES = [f"latency {index}" for index in range(len(LATENCY_BOUNDS))]

_NEW = SOURCE_CODES["new"]


@dataclass
class Counts:
    """Adding is cheap, as every request does it. `write` does the rest."""

    lists: defaultdict[tuple[float, Label, int, int, bytes], int] = field(
        default_factory=lambda: defaultdict(int)
    )
    """By day, label, offset, length and the entries' source codes."""
    new_items: Counter[tuple[float, str]] = field(default_factory=Counter)
    """By day and item id."""
    activity: defaultdict[tuple[float, str], int] = field(default_factory=lambda: defaultdict(int))
    """By hour and name."""
    participants: dict[tuple[str, str], tuple[str, float]] = field(default_factory=dict)
    """By user id and experiment: their variant, and when they were given it."""

    def __bool__(self) -> bool:
        return bool(self.lists or self.activity or self.participants)

    def add_list(
        self, entries: Sequence[Entry], sources: bytes, label: Label, offset: int, now: float
    ) -> None:
        day = now // DAY
        self.lists[day, label, offset, len(entries), sources] += 1
        at = sources.find(_NEW)
        while at >= 0:
            self.new_items[day, entries[at]["item_id"]] += 1
            at = sources.find(_NEW, at + 1)

    def add_request(self, is_read: bool, status: int, seconds: float, now: float) -> None:
        if status >= 500:
            name = FAILED_READS if is_read else FAILED_WRITES
        elif status >= 400:
            name = REFUSED
        else:
            name = LATENCY_NAMES[bisect_left(LATENCY_BOUNDS, seconds)] if is_read else WRITES
        self.activity[now // HOUR, name] += 1

    def add_events(self, count: int, now: float) -> None:
        self.activity[now // HOUR, EVENTS] += count

    def add_check(self, now: float) -> None:
        """Gives the next flush something to write, so that it shows whether writes work."""
        self.activity[now // HOUR, CHECKS] += 1

    def absorb(self, other: "Counts") -> None:
        for shape, count in other.lists.items():
            self.lists[shape] += count
        for name, count in other.activity.items():
            self.activity[name] += count
        self.new_items.update(other.new_items)
        self.participants.update(other.participants)

    def write(self, writer: Writer) -> None:
        """Add to the stored counts. A user who was erased since their list stays out."""
        writer.insert_rows(tables.shown, self._shown_rows())
        for table, counts in (
            (tables.new_items_shown, self.new_items),
            (tables.activity, self.activity),
        ):
            writer.insert_rows(table, [(int(at), name, n) for (at, name), n in counts.items()])
        erased_at = writer.erasure_times({user_id for user_id, _ in self.participants})
        participants = [
            (user_id, experiment, variant)
            for (user_id, experiment), (variant, time) in self.participants.items()
            if time > erased_at.get(user_id, -inf)
        ]
        writer.insert_rows(tables.participants, participants)

    def _shown_rows(self) -> list[tuple[object, ...]]:
        """A row for each place and source. A list itself is counted at its first entry."""
        lists, shown = Counter[tuple[object, ...]](), Counter[tuple[object, ...]]()
        for (day, label, offset, length, sources), count in self.lists.items():
            keys = [
                (int(day), *label, min(place, LATER), SOURCES[code])
                for place, code in enumerate(sources, offset + 1)
            ]
            later = int(day), *label, LATER, SOURCES[0]
            lists[keys[0] if keys else later] += count
            for key in keys:
                shown[key] += count
            if length > len(sources):
                shown[later] += count * (length - len(sources))
        return [(*key, lists[key], shown[key]) for key in lists.keys() | shown.keys()]
