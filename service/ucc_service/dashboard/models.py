"""Each model's report, promotion and rollback."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.responses import HTMLResponse

from ucc_model.bundle.files import list_bundles
from ucc_model.errors import UserError
from ucc_service.dashboard.page import HEADERS, AdminPage, Page
from ucc_service.home import Home
from ucc_service.releases import promotion
from ucc_service.store.store import StoreUnavailableError

NAVIGATION_MARK = b"<!-- navigation -->"
"""A report is a file that stands alone. Served here, it gets links back in place of this."""
NAVIGATION = b'<a href="./">Overview</a> <a href="./dashboard/models">Models</a>'

router = APIRouter()


@router.get("/dashboard/models")
async def models(page: AdminPage) -> Response:
    return await _models(page)


@router.get("/report")
async def report(page: AdminPage, model: str = "") -> Response:
    home, version = page.worker.home, model or (await page.worker.live.current()).model.version
    if version not in (manifest.version for manifest in list_bundles(home.models)):
        return await _models(page, 404, f"There is no model {version}. It may have been pruned.")
    try:
        html = (home.models / version / "report.html").read_bytes()
    except OSError:
        raise HTTPException(404, "This model's report is missing.") from None
    return HTMLResponse(html.replace(NAVIGATION_MARK, NAVIGATION, 1), headers=HEADERS)


@router.post("/dashboard/models/promote")
async def promote(page: AdminPage, version: Annotated[str, Form()]) -> Response:
    live = page.worker.live
    return await _switch(page, lambda: promotion.promote(live.home, live.store, version))


@router.post("/dashboard/models/roll-back")
async def roll_back(page: AdminPage, version: Annotated[str, Form()]) -> Response:
    """`version` is the model to leave, so that a second click goes back no further."""
    live = page.worker.live
    return await _switch(page, lambda: promotion.rollback(live.home, live.store, leaving=version))


def read_report(home: Home, version: str) -> dict[str, Any]:
    """Empty if it is missing or damaged, which must not take the page down with it."""
    try:
        return dict(orjson.loads((home.models / version / "report.json").read_bytes()))
    except (OSError, ValueError):
        return {}


async def _switch(page: Page, switch: Callable[[], str]) -> Response:
    try:
        version = await asyncio.to_thread(switch)
    except StoreUnavailableError:
        raise
    except UserError as error:
        return await _models(page, 409, str(error))
    return page.redirect("/dashboard/models", f"Model {version} is live.")


async def _models(page: Page, status: int = 200, error: str = "") -> Response:
    live = page.worker.live
    statuses = await asyncio.to_thread(promotion.model_statuses, live.home, live.store)
    found = [(each, read_report(live.home, each.manifest.version)) for each in statuses]
    can_roll_back = any(each.status == "previous" for each in statuses)
    return page.render(
        "models.html", status, models=found, can_roll_back=can_roll_back, error=error
    )
