"""What every page needs: who is asking, the worker, and ways to answer."""

import time
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader

from ucc_service.api.keys import Access, same
from ucc_service.api.parsing import header
from ucc_service.api.schemas import MAX_FIELDS
from ucc_service.api.worker import Worker
from ucc_service.dashboard.formats import FILTERS

HEADERS = {
    # Only the catalogue's pictures come from elsewhere, and their hosts learn no page's address.
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src http: https: data:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
PAGE_SIZE = 50

templates = Environment(
    loader=PackageLoader("ucc_service.dashboard"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(FILTERS)


class SignInNeededError(Exception):
    pass


class Page:
    """Links are relative, so the dashboard works under any prefix behind a proxy."""

    def __init__(self, request: Request) -> None:
        self.request, self.session = request, request.session
        self.worker: Worker = request.app.state.worker
        self.path: str = request.scope["path"].removeprefix(request.scope.get("root_path", ""))

    @property
    def address(self) -> str:
        """This page's own path and query."""
        return _with_query(self.path, self.request.query_params.multi_items())

    @property
    def typed(self) -> list[tuple[str, str]]:
        """The fields of the form that was sent, if one was, without its token."""
        return getattr(self.request.state, "typed", [])

    @property
    def has_session(self) -> bool:
        return bool(self.session.get("until", 0) > time.time())

    def link(self, path: str, **query: object) -> str:
        """From a path of the service, such as `/dashboard/items`. Empty options are left out."""
        to_root = "../" * (self.path.count("/") - 1) or "./"
        given = [(name, value) for name, value in query.items() if value not in ("", None)]
        return to_root + _with_query(path, given).lstrip("/")

    def render(self, template: str, status: int = 200, **values: Any) -> Response:
        html = templates.get_template(template).render(
            values,
            link=self.link,
            path=self.path,
            has_session=self.has_session,
            token=self.session.get("token", ""),
            message=self.session.pop("message", None),
        )
        return HTMLResponse(html, status, HEADERS)

    def redirect(self, path: str, message: str = "", **query: object) -> Response:
        """Ends every form that has worked, so that a reload or Back sends nothing again."""
        if message:
            self.session["message"] = message[:500]  # a cookie holds 4 KB
        return RedirectResponse(self.link(path, **query), 303, HEADERS)


async def _anyones_page(request: Request) -> Page:
    return Page(request)


async def _admins_page(request: Request) -> Page:
    page = Page(request)
    is_own_form = True
    if request.method == "POST":
        form = await request.form(max_fields=MAX_FIELDS)
        fields = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
        request.state.typed = [field for field in fields if field[0] != "token"]
        # The cookie alone is not enough: a page on another port of this host could send it.
        is_own_form = same(dict(fields).get("token", ""), page.session.get("token", ""))
    has_key = page.worker.keys.allow(Access.ADMIN, header(request.scope, b"authorization"))
    if not (has_key or (page.has_session and is_own_form)):
        raise SignInNeededError
    return page


OpenPage = Annotated[Page, Depends(_anyones_page)]
AdminPage = Annotated[Page, Depends(_admins_page)]


def _with_query(path: str, query: list[tuple[str, Any]]) -> str:
    return f"{path}?{urlencode(query)}" if query else path
