"""The routes for a load balancer and for Prometheus."""

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ucc_service.api.keys import Access
from ucc_service.api.routes import Response, route
from ucc_service.api.schemas import Health
from ucc_service.api.worker import Worker
from ucc_service.runtime.health import NotReadyError
from ucc_service.runtime.state import State


@route("GET /healthz", Access.OPEN)
async def health(worker: Worker) -> Health:
    """200 while the process runs, even with no model to serve."""
    state = await _state_if_any(worker)
    return Health(status="ok", model=state.model.version if state else "")


@route("GET /readyz", Access.OPEN)
async def readiness(worker: Worker) -> Health:
    """503 if stored data is damaged or gone, with the cause and the command that repairs it."""
    state = await worker.live.current()
    if problem := worker.live.problem():
        raise NotReadyError(problem)
    return Health(status="ok", model=state.model.version)


@route("GET /metrics", Access.READ)
async def metrics(worker: Worker) -> Response:
    """Prometheus metrics, summed over this host's workers."""
    state = await _state_if_any(worker)
    snapshot = worker.metrics.snapshot(state, ready=bool(state and not worker.live.problem()))
    return Response(generate_latest(snapshot), media_type=CONTENT_TYPE_LATEST)


async def _state_if_any(worker: Worker) -> State | None:
    try:
        return await worker.live.current()
    except NotReadyError:
        return None
