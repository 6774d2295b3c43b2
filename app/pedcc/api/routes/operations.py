"""Probes and metrics."""

from fastapi import APIRouter, Depends
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from pedcc.api.dependencies import Needs, Services

router = APIRouter(tags=["Operate"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
async def readiness(gateway: Services) -> dict[str, str]:
    """Predictions can be answered."""
    await gateway.check_ready()
    return {"status": "ready"}


@router.get("/metrics", dependencies=[Depends(Needs("monitor"))], response_class=PlainTextResponse)
def metrics(gateway: Services) -> PlainTextResponse:
    return PlainTextResponse(gateway.metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
