"""Holds events out, and turns them into questions for a recommender.

Where there are times, everyone is cut at one moment and the visits after it are replayed. Where
there are none, a random part of each user's items is held out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from ucc_model.arrays import Lists, Rows
from ucc_model.data.effects import Effects
from ucc_model.data.events import GUEST, Events
from ucc_model.data.standing import is_liked
from ucc_model.data.visits import visit_numbers
from ucc_model.ranking.recommender import Recommender

REPLAY, RANDOM = "replay in time", "random hold-out"
START, BASKET, EXTRA = "start", "basket", "extra"

# Of the visits. More give the ranker more to learn from, and the earlier model less.
SMALLEST_SHARE, LARGEST_SHARE = 0.15, 0.3
FEWEST_REPLAYED, WANTED_REPLAYED, MOST_REPLAYED, MOST_ASKED = 300, 5000, 25_000, 8000
HELD_SHARE, MOST_USERS, FEWEST_USERS = 1 / 8, 12_000, 30
REPORTED_ONE_IN = 4


@dataclass(frozen=True)
class Question:
    kind: str
    """START is a plain list. BASKET has the first half of a visit. EXTRA is only learnt from."""
    user_id: str | None
    basket: Sequence[str]
    wanted: Sequence[str]
    """The item ids that the user went on to like."""
    time: float | None = None
    is_reported: bool = False
    """The report scores it, with a ranker that did not learn from this user."""
    after: int = 0
    """How many of the replayed events come before it."""


@dataclass(frozen=True)
class Script:
    """Questions in order, and the events that arrive between them."""

    protocol: str
    questions: list[Question]
    events: Events

    def play(self, recommender: Recommender, questions: list[Question]) -> Iterator[Question]:
        """Yields each of some of the questions, once the recommender has all that came before."""
        fed = 0
        for question in questions:
            if question.after > fed:
                recommender.add_events(self.events.take(slice(fed, question.after)))
                fed = question.after
            yield question


def hold_out(events: Events, effects: Effects, seed: int) -> tuple[Events, Script] | None:
    """The events to train on, and the script. None if too few users could be asked."""
    rng = np.random.default_rng(seed)
    if events.has_times:
        visits = visit_numbers(events)
        total = visits.max() + 1
        wanted = np.clip(WANTED_REPLAYED, SMALLEST_SHARE * total, LARGEST_SHARE * total)
        count = min(int(wanted), MOST_REPLAYED)
        later = visits > visits.max() - count
        if (
            count >= FEWEST_REPLAYED
            and (is_liked(events, effects) & ~events.by_guest)[~later].any()
        ):
            script = replay_of(events.take(later), effects, rng, MOST_ASKED)
            if _has_enough(script):
                return events.take(~later), script
    kept, script = _at_random(events, effects, rng)
    return (kept, script) if _has_enough(script) else None


def replay_of(events: Events, effects: Effects, rng: np.random.Generator, most: int) -> Script:
    """Each visit happens at its end. A sample of them is asked about just before."""
    visits = visit_numbers(events)
    order = np.argsort(visits, kind="stable")
    events, visits = events.take(order), visits[order]
    liked = is_liked(events, effects)
    with_likes = np.unique(visits[liked])
    asked = np.sort(rng.permutation(with_likes)[:most])
    questions = []
    for first, end in zip(*np.searchsorted(visits, [asked, asked + 1]).tolist(), strict=True):
        rows = dict.fromkeys(events.item[first:end][liked[first:end]].tolist())
        items = [events.item_ids[row] for row in rows]
        user_id, time = events.user_ids[events.user[first]], float(events.time[end - 1])
        where = time, _is_reported(user_id or str(first)), first
        known = None if user_id == GUEST else user_id
        questions.append(Question(START, known, (), items, *where))
        if half := len(items) // 2:
            questions.append(Question(BASKET, known, items[:half], items[half:], *where))
            # Where there are few visits, each is asked again with another, often smaller, basket.
            if rng.random() < max(0.25, 1 - len(asked) / most):
                cut = int(len(items) ** rng.random())
                asker = known if rng.random() < 0.5 else None
                questions.append(Question(EXTRA, asker, items[:cut], items[cut:], *where))
    return Script(REPLAY, questions, events)


def by_user(events: Events, effects: Effects) -> Script:
    """One question for each known user, about all the items that they like in `events`."""
    likes = events.take(is_liked(events, effects) & ~events.by_guest)
    items = Lists.group(likes.user, likes.item, len(likes.user_ids))
    questions = [
        Question(START, user_id, (), _ids(likes, items[user]), None, _is_reported(user_id))
        for user, user_id in enumerate(likes.user_ids)
        if len(items[user])
    ]
    return Script(RANDOM, questions, events.take(slice(0)))


def _at_random(events: Events, effects: Effects, rng: np.random.Generator) -> tuple[Events, Script]:
    """A pair, however often repeated, is on one side. Every user keeps an item."""
    keys, pair_of_event = np.unique(events.pair_keys(), return_inverse=True)
    liked = np.bincount(pair_of_event[is_liked(events, effects) & ~events.by_guest])
    pairs = rng.permutation(np.flatnonzero(liked))
    owners = keys[pairs] // len(events.item_ids)
    held = rng.random(len(pairs)) < HELD_SHARE
    held[np.unique(owners, return_index=True)[1]] = False
    asked = rng.permutation(np.unique(owners[held]))[:MOST_USERS]
    is_held = np.isin(pair_of_event, pairs[held & np.isin(owners, asked)])
    script = by_user(events.take(is_held), effects)

    # Visitors who have only a basket, or nothing, are to be ranked for too.
    kept = events.take(~is_held)
    likes = kept.take(is_liked(kept, effects))
    items = Lists.group(likes.user, likes.item, len(likes.user_ids))
    extra = []
    for user, question in list(zip(np.sort(asked), script.questions, strict=True))[::8]:
        basket = _ids(likes, rng.permutation(np.sort(items[user]))[: rng.integers(5)])
        extra.append(Question(EXTRA, None, basket, question.wanted, None, question.is_reported))
    return kept, Script(RANDOM, script.questions + extra, script.events)


def _ids(events: Events, items: Rows) -> list[str]:
    return [events.item_ids[row] for row in dict.fromkeys(items.tolist())]


def _is_reported(user_id: str) -> bool:
    return crc32(user_id.encode()) % REPORTED_ONE_IN == 0


def _has_enough(script: Script) -> bool:
    """With few users the figures are noise."""
    return len({question.user_id for question in script.questions}) > FEWEST_USERS
