"""The dashboard: plain pages behind the admin key, with no scripts and no outside assets."""

import asyncio
import hmac
import time
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import parse_qsl

import orjson
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader
from pydantic import ValidationError

from ucc_service.api.keys import Access, same
from ucc_service.api.parsing import header
from ucc_service.api.schemas import MAX_FIELDS, NewItem
from ucc_service.api.worker import Worker
from ucc_service.api.writes import updates_of
from ucc_service.dashboard import explain
from ucc_service.releases.promotion import model_statuses
from ucc_service.runtime import placer

router = APIRouter(include_in_schema=False)

COOKIE, SESSION_SECONDS = "ucc_session", 12 * 3600
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
}
pages = Environment(loader=PackageLoader("ucc_service.dashboard"), autoescape=True)
# Places on a LightGCN line are kept as tiny times, and are no dates.
pages.filters["when"] = lambda at: (
    f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M}" if at > 1e7 else ""
)


async def _this_worker(request: Request) -> Worker:
    worker: Worker = request.app.state.worker
    return worker


ThisWorker = Annotated[Worker, Depends(_this_worker)]


@router.get("/")
async def overview(
    request: Request, worker: ThisWorker, user: str = "", item: str = ""
) -> Response:
    if not _is_admin(request, worker):
        return _login()
    return await _dashboard(request, worker, user, item)


@router.get("/report")
async def report(request: Request, worker: ThisWorker) -> Response:
    if not _is_admin(request, worker):
        return _login()
    folder = worker.live.home.models / (await worker.live.current()).model.version
    return HTMLResponse((folder / "report.html").read_bytes(), headers=HEADERS)


@router.post("/login")
async def login(request: Request, worker: ThisWorker) -> Response:
    if not same((await _form(request)).get("key", "").strip(), worker.keys.admin):
        return _login("That is not the admin key.")
    response, until = RedirectResponse("/", 303), str(int(time.time()) + SESSION_SECONDS)
    response.set_cookie(COOKIE, f"{until}.{_sign(worker, until)}", httponly=True, samesite="strict")
    return response


@router.post("/")
async def add_item(request: Request, worker: ThisWorker) -> Response:
    form = await _form(request)
    # The cookie alone is not enough: a page on another port of this host could send it.
    if not (
        _is_admin(request, worker) and same(form.get("token", ""), _form_token(request, worker))
    ):
        return _login()

    def lines(name: str) -> list[str] | None:
        return [line.strip() for line in form.get(name, "").splitlines() if line.strip()] or None

    given = {name: lines(name) for name in ("user_ids", "similar_to", "categories")}
    try:
        item = NewItem.model_validate(
            {"item_id": form.get("item_id"), "title": form.get("title") or None, **given}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        return await _dashboard(request, worker, message=f"{problem['loc'][0]}: {problem['msg']}")
    (outcome,) = await placer.refresh(worker.live, await updates_of([item]))
    status = outcome.status.replace("_", " ").capitalize()
    message = f"{status}, in {outcome.reach} lists. {outcome.reason}"
    return await _dashboard(request, worker, item=item.item_id, message=message)


async def _dashboard(
    request: Request, worker: Worker, user: str = "", item: str = "", message: str = ""
) -> Response:
    live = worker.live
    models = await asyncio.to_thread(model_statuses, live.home, live.store)
    state = await live.current()
    traffic = worker.metrics.snapshot(state)
    return _page(
        "dashboard.html",
        report=orjson.loads((live.home.models / state.model.version / "report.json").read_bytes()),
        created=state.model.data.manifest.created,
        placed=len(state.items.placed),
        models=models,
        requests=traffic.totals("ucc_requests_total", "route"),
        seconds=traffic.totals("ucc_request_seconds_sum", "route"),
        sources=traffic.totals("ucc_lists_total", "source"),
        user=user and explain.user_view(state, user),
        item=item and explain.item_view(state, item),
        title_of=lambda item_id: state.catalogue.describe(item_id)["title"] or item_id,
        some_user=next(state.histories.user_ids(), ""),
        token=_form_token(request, worker),
        message=message,
    )


def _is_admin(request: Request, worker: Worker) -> bool:
    until, _, signature = request.cookies.get(COOKIE, "").partition(".")
    in_session = same(signature, _sign(worker, until)) and int(until) > time.time()
    return in_session or worker.keys.allow(Access.ADMIN, header(request.scope, b"authorization"))


def _sign(worker: Worker, text: str) -> str:
    return hmac.new(worker.keys.admin.encode(), text.encode(), "sha256").hexdigest()


def _form_token(request: Request, worker: Worker) -> str:
    return _sign(worker, f"form {request.cookies.get(COOKIE)}")


async def _form(request: Request) -> dict[str, str]:
    try:
        return dict(parse_qsl((await request.body()).decode("latin-1"), max_num_fields=MAX_FIELDS))
    except ValueError:
        return {}


def _login(message: str = "") -> Response:
    return _page("login.html", 401, message=message)


def _page(name: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(pages.get_template(name).render(values), status, HEADERS)
