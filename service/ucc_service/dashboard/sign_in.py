"""Signing in and out. Signing in leads on to the page or the form that was asked for."""

import secrets
import time
from typing import Annotated
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, Field

from ucc_service.api.keys import same
from ucc_service.dashboard.page import AdminPage, OpenPage, Page

SESSION_SECONDS = 12 * 3600

router = APIRouter()


class SignIn(BaseModel):
    key: str = ""
    next: str = Field("/", pattern=r"^/(report|dashboard/[a-z/-]+)?(\?.*)?$")
    typed: str = ""
    """A form that arrived with no session, URL-encoded."""


async def ask(request: Request, _: Exception) -> Response:
    page = Page(request)
    if page.path == "/logout":
        return page.redirect("/")
    is_reachable = request.method == "GET" or page.typed
    return _form(page, page.address if is_reachable else "/", urlencode(page.typed))


@router.get("/login")
async def to_overview(page: OpenPage) -> Response:
    return page.redirect("/")


@router.post("/login")
async def sign_in(page: OpenPage, form: Annotated[SignIn, Form()]) -> Response:
    if not same(form.key.strip(), page.worker.keys.admin):
        return _form(page, form.next, form.typed, "That is not the admin key.")
    page.session.update(until=time.time() + SESSION_SECONDS, token=secrets.token_urlsafe())
    if not form.typed:
        return page.redirect(form.next)
    # It is shown and not carried out, because another site may have sent it.
    typed = parse_qsl(form.typed, keep_blank_values=True)
    text = "This form was sent while you were signed out. If it is yours, send it again."
    return page.render(
        "problem.html", heading="Not saved yet", text=text, typed=typed, action=form.next
    )


@router.post("/logout")
async def sign_out(page: AdminPage) -> Response:
    page.session.clear()
    return page.redirect("/")


def _form(page: Page, next_: str, held: str, error: str = "") -> Response:
    return page.render("login.html", 401, next=next_, held=held, error=error)
