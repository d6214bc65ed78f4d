"""Puts the dashboard together, and turns whatever goes wrong in it into a page."""

import hmac
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

from ucc_model.errors import UserError
from ucc_service.api.worker import Worker
from ucc_service.dashboard import items, models, overview, results, scenarios, sign_in, users
from ucc_service.dashboard.page import Page, SignInNeededError, templates
from ucc_service.store.store import StoreLostError, StoreUnavailableError

SECTIONS = sign_in, overview, results, items, users, scenarios, models


def add_dashboard(app: FastAPI, worker: Worker) -> None:
    app.state.worker = worker
    for name in templates.list_templates():
        templates.get_template(name)  # compiling one later would hold up all reads
    for section in SECTIONS:
        app.include_router(section.router, include_in_schema=False)
    app.add_middleware(
        SessionMiddleware,
        # So every worker accepts the cookie, and a new admin key signs everyone out.
        secret_key=hmac.new(worker.keys.admin.encode(), b"dashboard", "sha256").hexdigest(),
        session_cookie="ucc_session",
        max_age=None,
        same_site="strict",
    )
    app.add_exception_handler(SignInNeededError, sign_in.ask)
    for kind in (UserError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)


async def _explain(request: Request, error: Exception) -> Response:
    page = Page(request)
    match error:
        case HTTPException() if not page.path.startswith("/dashboard"):
            return await http_exception_handler(request, error)
        case HTTPException(detail="Not Found"):
            status, text = 404, "There is no page at this address."
        case HTTPException():
            status, text = error.status_code, error.detail
        case RequestValidationError():
            first = error.errors()[0]
            status, text = 422, f"{first['loc'][-1]}: {first['msg']}."
        case StoreUnavailableError() if not isinstance(error, StoreLostError):
            status, text = 503, "The store is locked, full or unreachable. Try again in a moment."
        case _:
            status, text = 503, str(error)
    typed = page.typed if status == 503 else []
    heading = "Nothing was saved" if typed else HTTPStatus(status).phrase.capitalize()
    return page.render(
        "problem.html", status, heading=heading, text=text, typed=typed, action=page.address
    )
