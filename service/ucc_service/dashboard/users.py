"""A user's history and lists, and their erasure."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Response

from ucc_model.ranking.query import QueryError
from ucc_service.api import users as routes
from ucc_service.api import writes
from ucc_service.api.routes import JSON
from ucc_service.api.schemas import Id
from ucc_service.dashboard.item_views import explained_list, item_view
from ucc_service.dashboard.page import HEADERS, PAGE_SIZE, AdminPage, Page
from ucc_service.runtime.scenarios import with_scenario
from ucc_service.runtime.state import State

USERS, USER = "/dashboard/users", "/dashboard/users/user"
RECENT_USERS = 20
KINDS = {"recommend": "Recommendations", "buy-again": "Buy again", "trending": "Trending"}
SCENARIO = "scenario:"

router = APIRouter()


@router.get(USERS)
async def users(page: AdminPage, q: str = "") -> Response:
    state = await page.worker.live.current()
    for user_id in (q, q.strip()):
        if state.histories.latest_entry(user_id) >= 0:
            return page.redirect(USER, id=user_id)
    return _users_page(page, state, q.strip())


@router.get(USER)
async def user(
    page: AdminPage,
    id: Id,
    chosen: Annotated[str, Query(alias="list")] = "recommend",
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    state = await page.worker.live.current()
    if state.histories.latest_entry(id) < 0:
        return _users_page(page, state, id)
    entries = state.histories.of_user(id)[::-1]
    events = map(state.histories.event_at, entries[offset : offset + PAGE_SIZE])
    return page.render(
        "user.html",
        user_id=id,
        history=[(event, item_view(state, event.item_id)) for event in events],
        total=len(entries),
        size=PAGE_SIZE,
        offset=offset,
        chosen=chosen,
        choices=KINDS | {SCENARIO + name: f"Scenario: {name}" for name in sorted(state.scenarios)},
        **_their_list(state, id, chosen),
    )


@router.get("/dashboard/users/data")
async def data(page: AdminPage, id: Id) -> Response:
    """The reply of `GET /users/{id}`, as a file."""
    found = await routes.user(page.worker, id)
    headers = HEADERS | {"Content-Disposition": 'attachment; filename="user.json"'}
    return Response(found.body, 200, headers, JSON)


@router.post("/dashboard/users/erase")
async def erase(page: AdminPage, id: Annotated[Id, Form()]) -> Response:
    await writes.erase_user(page.worker, id)
    return page.redirect(USERS, "The user has been erased.")


def _users_page(page: Page, state: State, unknown: str) -> Response:
    events = sorted(state.histories.latest_events(RECENT_USERS), key=lambda event: -event.time)
    recent = [(event, item_view(state, event.item_id)) for event in events]
    return page.render("users.html", 404 if unknown else 200, q=unknown, users=recent)


def _their_list(state: State, user_id: str, chosen: str) -> dict[str, Any]:
    asked = {"kind": chosen} if chosen in KINDS else {"scenario": chosen.removeprefix(SCENARIO)}
    try:
        label, options = with_scenario(state, asked | {"user_id": user_id})
        return {"variant": label.variant, "listed": explained_list(state, options)}
    except QueryError as error:
        return {"error": str(error)}
