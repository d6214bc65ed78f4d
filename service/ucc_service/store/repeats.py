"""Tells a request that is sent again from an event that happens again.

Each event gets an identity, and the store holds an identity once for each user.
- A dated event is known by its item, type, time and order, and by which copy it is in its request.
- An undated event is known by its whole request. Its identity is retired when that request
  comes again and is no retry: see `Writer.add_events`.
- A new item's first user is known by the item alone.

Nothing else is kept, so erasing a user's events leaves no trace of them here.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import orjson

from ucc_model.data.effects import type_key
from ucc_service.store.records import NewEvent

_type_key = lru_cache(4096)(type_key)


def identities(request: Sequence[NewEvent]) -> list[int]:
    """One for each event of a request."""
    whole_request = _digest([tuple(event) for event in request])
    copies = Counter[tuple[object, ...]]()
    found = []
    for place, event in enumerate(request):
        if event.time is None:
            found.append(whole_request ^ place)
        else:
            same = event.user_id, *_what_and_when(event)
            found.append(dated_identity(event, copies[same]))
            copies[same] += 1
    return found


def dated_identity(event: NewEvent, copy: int) -> int:
    return _digest([*_what_and_when(event), copy])


def first_user_identity(item_id: str) -> int:
    return _digest(item_id)


def _what_and_when(event: NewEvent) -> tuple[str, str, float, str]:
    return event.item_id, _type_key(event.type), float(event.time or 0), event.order_id


def _digest(value: object) -> int:
    """64 bits are enough, as only one user's events can collide."""
    return int.from_bytes(hashlib.blake2b(orjson.dumps(value), digest_size=8).digest(), signed=True)
