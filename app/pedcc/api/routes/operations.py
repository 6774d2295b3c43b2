"""Probes and metrics."""

from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from pedcc.api.dependencies import Needs, Services
from pedcc.services.auth.access import Caller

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


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(
    gateway: Services, caller: Annotated[Caller, Depends(Needs("monitor", in_queried_collection=False))]
) -> PlainTextResponse:
    """A key that is limited to one collection gets that collection's figures alone."""
    return PlainTextResponse(gateway.metrics.render(caller.collection), media_type=CONTENT_TYPE_PLAIN_0_0_4)
