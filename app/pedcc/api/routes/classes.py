"""List, rename, annotate, merge and delete classes."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from pedcc.api.bodies import read_json
from pedcc.api.dependencies import ADMIN, InCollection, Needs, Services
from pedcc.api.uploads import json_body
from pedcc.schemas.catalogue import ClassChange, ClassInfo, ClassQuery, Merge, VersionInfo
from pedcc.schemas.common import Identifier, Page

router = APIRouter(tags=["Classes"])


@router.get("/classes", dependencies=[Depends(Needs("teach"))])
def list_classes(gateway: Services, query: Annotated[ClassQuery, Query()]) -> Page[ClassInfo]:
    return gateway.contents.classes(query)


@router.patch("/admin/classes/{class_id}", dependencies=[ADMIN], openapi_extra=json_body(ClassChange))
async def change_class(request: Request, gateway: Services, class_id: Identifier, query: InCollection) -> ClassInfo:
    change = await read_json(request, ClassChange)
    return await asyncio.to_thread(gateway.contents.change_class, query.collection, class_id, change)


@router.post("/admin/classes/{class_id}/merge", dependencies=[ADMIN], openapi_extra=json_body(Merge))
async def merge_class(request: Request, gateway: Services, class_id: Identifier, query: InCollection) -> ClassInfo:
    """This class's images count for `into` from now on. That class keeps its label and metadata."""
    into = (await read_json(request, Merge)).into
    return await asyncio.to_thread(gateway.contents.merge_class, query.collection, class_id, into)


@router.delete("/admin/classes/{class_id}", dependencies=[ADMIN])
def delete_class(gateway: Services, class_id: Identifier, query: InCollection) -> VersionInfo:
    return gateway.contents.delete_class(query.collection, class_id)
