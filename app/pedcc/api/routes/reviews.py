"""See the predictions that were kept for review, and teach or dismiss them."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from pedcc.api.bodies import read_json
from pedcc.api.dependencies import TEACH, InCollection, Services, Teacher
from pedcc.api.responses import PRIVATE, answers
from pedcc.api.uploads import json_body
from pedcc.schemas.common import Identifier, ListQuery, Page
from pedcc.schemas.reviews import Decided, Decisions, Review

router = APIRouter(prefix="/reviews", tags=["Review"], dependencies=[TEACH])


@router.get("")
def list_reviews(gateway: Services, query: Annotated[ListQuery, Query()]) -> Page[Review]:
    """Pile by pile, the largest first."""
    return gateway.reviews.page(query)


@router.post("/decisions", openapi_extra=json_body(Decisions))
async def decide_reviews(request: Request, gateway: Services, caller: Teacher, query: InCollection) -> Decided:
    """Label and dismiss predictions by their ids, all or none."""
    decisions = await read_json(request, Decisions)
    return await asyncio.to_thread(gateway.reviews.decide, query.collection, decisions, caller.key_id)


@router.get("/{prediction_id}/file", **answers("application/octet-stream"))
def get_review_file(gateway: Services, prediction_id: Identifier, query: InCollection) -> Response:
    data = gateway.reviews.file(query.collection, prediction_id)
    return Response(data, media_type="application/octet-stream", headers=PRIVATE)


@router.get("/{prediction_id}/thumbnail", **answers("image/jpeg"))
def get_review_thumbnail(gateway: Services, prediction_id: Identifier, query: InCollection) -> Response:
    data = gateway.reviews.file(query.collection, prediction_id, thumbnail=True)
    return Response(data, media_type="image/jpeg", headers=PRIVATE)
