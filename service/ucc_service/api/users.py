"""The routes about people: an item's audience, one user's data, and merging two ids."""

import asyncio
from datetime import UTC, datetime
from operator import attrgetter

import numpy as np
import orjson

from ucc_model.data.events import Event
from ucc_model.lists.audience import audience_of
from ucc_service.api.items import require_item
from ucc_service.api.keys import Access
from ucc_service.api.routes import Response, route
from ucc_service.api.user_schemas import (
    AUDIENCE_SIZE,
    Audience,
    AudienceOptions,
    Merge,
    Merged,
    UserData,
    UserEvent,
)
from ucc_service.api.worker import Worker
from ucc_service.runtime.state import State
from ucc_service.store import tables
from ucc_service.store.records import NewEvent
from ucc_service.store.store import Store
from ucc_service.store.users import merge_users, not_stored, rows_of


@route("GET /audience/{item_id}", Access.ADMIN, reply=Audience, errors=[404])
async def audience(worker: Worker, item_id: str, query: AudienceOptions) -> Response:
    """The users who are likeliest to want an item that they have not seen, for a mailing."""
    state = await worker.live.current()
    require_item(state, item_id)
    offset, include_seen = query.get("offset", 0), query.get("include_seen", False)
    page = slice(offset, offset + query.get("k", AUDIENCE_SIZE))
    found = audience_of(state.recommender, state.items.ids.rows[item_id], page, include_seen)
    users = [{"user_id": user_id, "score": score} for user_id, score in found]
    reply = {"item_id": item_id, "model": state.model.version, "users": users}
    return Response(orjson.dumps(reply))


@route("GET /users/{user_id}", Access.ADMIN, reply=UserData)
async def user(worker: Worker, user_id: str) -> Response:
    """All that is stored about a user, for an access request. It is empty for an unknown id."""
    in_bundle = await _in_bundle(await worker.live.current(), user_id)
    return Response(await asyncio.to_thread(_read, worker.live.store, user_id, in_bundle))


@route("POST /users/merge", Access.ADMIN)
async def merge(worker: Worker, body: Merge) -> Merged:
    """Give a visitor's events to the customer that they have logged in as."""
    state = await worker.live.current()
    in_bundle = await _in_bundle(state, body.visitor)
    latest = state.latest_known_time(body.visitor)
    moved = await worker.live.transact(
        lambda writer: merge_users(writer, body.visitor, body.into, in_bundle, latest)
    )
    return Merged(user_id=body.into, events_moved=moved)


async def _in_bundle(state: State, user_id: str) -> list[Event]:
    """From the bundle itself, as the histories keep no orders' ids."""
    events = state.data.events

    def find() -> list[Event]:
        entries = np.flatnonzero(events.user == events.user_ids.index(user_id))
        return [events[entry] for entry in entries.tolist()]

    is_there = (state.histories.of_user(user_id) < state.histories.stored).any()
    return await asyncio.to_thread(find) if is_there else []


def _read(store: Store, user_id: str, in_bundle: list[Event]) -> bytes:
    """`UserData` as JSON. Encoding a bot's events in one call would hold up the event loop."""
    with store.reading() as reader:
        stored, credits, enrolled = (
            rows_of(reader, table, user_id)
            for table in (tables.events, tables.credits, tables.participants)
        )
    events = not_stored(in_bundle, stored)
    events += (NewEvent(*(row[name] for name in NewEvent._fields)) for row in stored)
    shown = "item_id", "scenario", "variant", "place", "source", "clicks", "purchases", "value"
    stored.clear()  # freed together with the rest, they would make one long pause
    events.sort(key=attrgetter("time"))
    reply = {
        "user_id": user_id,
        "events": [orjson.Fragment(_shown(each).model_dump_json()) for each in events],
        "credits": [
            {"timestamp": _moment(row["time"]), **{name: row[name] for name in shown}}
            for row in credits
        ],
        "experiments": {row["experiment"]: row["variant"] for row in enrolled},
    }
    return orjson.dumps(reply, option=orjson.OPT_UTC_Z)


def _shown(event: NewEvent) -> UserEvent:
    return UserEvent(
        item_id=event.item_id,
        type=event.type,
        timestamp=_moment(event.time),
        order_id=event.order_id or None,
        quantity=event.quantity or None,
        value=event.value,
        list_id=event.list_id,
    )


def _moment(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
