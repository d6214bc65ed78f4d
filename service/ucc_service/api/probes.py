"""The routes for a load balancer and for Prometheus."""

from fastapi import APIRouter, Depends, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ucc_service.api.context import Worker, require_reader
from ucc_service.api.schemas import Health

router = APIRouter(tags=["probes"])


@router.get("/healthz")
@router.get("/readyz")
async def health(worker: Worker) -> Health:
    """A worker listens only once its model is loaded, so alive and ready are the same."""
    return Health(status="ok", model=(await worker.live.current()).model.version)


@router.get(
    "/metrics",
    dependencies=[Depends(require_reader)],
    response_class=PlainTextResponse,
    responses={200: {"content": {"text/plain": {"example": "ucc_model_age_seconds 3600.0"}}}},
)
async def metrics(worker: Worker) -> Response:
    """Prometheus metrics, summed over this host's workers."""
    snapshot = worker.metrics.snapshot(await worker.live.current())
    return Response(generate_latest(snapshot), media_type=CONTENT_TYPE_LATEST)
