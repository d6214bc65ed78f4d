"""What every route needs: the worker's parts, and the guards."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer
from starlette.types import Scope

from ucc_service.api.keys import Keys
from ucc_service.api.metrics import Metrics
from ucc_service.runtime.live import Live


@dataclass(frozen=True)
class Context:
    live: Live
    keys: Keys
    metrics: Metrics


def authorization(scope: Scope) -> bytes:
    return next((value for name, value in scope["headers"] if name == b"authorization"), b"")


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Worker = Annotated[Context, Depends(_context)]
# This only puts the scheme into OpenAPI.
_Bearer = Annotated[object, Depends(HTTPBearer(auto_error=False))]


async def require_reader(request: Request, worker: Worker, _: _Bearer) -> None:
    if not worker.keys.may_read(authorization(request.scope)):
        raise _unauthorised("Reads need the read key")


async def require_admin(request: Request, worker: Worker, _: _Bearer) -> None:
    if not worker.keys.may_write(authorization(request.scope)):
        raise _unauthorised("This needs the admin key, which `ucc key` shows")


def _unauthorised(need: str) -> HTTPException:
    return HTTPException(
        401, f"{need}: send Authorization: Bearer KEY.", {"WWW-Authenticate": "Bearer"}
    )
