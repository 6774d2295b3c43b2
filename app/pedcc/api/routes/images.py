"""See, relabel and remove the images that were taught."""

import asyncio
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from pedcc.api.bodies import read_json
from pedcc.api.dependencies import TEACH, Admin, InCollection, Services, Teacher
from pedcc.api.responses import PRIVATE, answers
from pedcc.api.uploads import json_body
from pedcc.schemas.catalogue import RemovalQuery
from pedcc.schemas.common import Identifier, Page
from pedcc.schemas.images import ChangedImages, Digests, ImageChanges, ImageInfo, ImageQuery, KnownDigests

router = APIRouter(tags=["Images"], dependencies=[TEACH])


@router.get("/images")
def list_images(gateway: Services, query: Annotated[ImageQuery, Query()]) -> Page[ImageInfo]:
    """In the order in which they got their labels."""
    return gateway.library.page(query)


@router.post("/images/changes", openapi_extra=json_body(ImageChanges))
async def change_images(request: Request, gateway: Services, caller: Teacher, query: InCollection) -> ChangedImages:
    """Relabel and remove images, all in one version or none."""
    changes = await read_json(request, ImageChanges)
    return await asyncio.to_thread(gateway.library.change, query.collection, changes, caller.key_id)


@router.post("/images/known", openapi_extra=json_body(Digests))
async def known_images(request: Request, gateway: Services, query: InCollection) -> KnownDigests:
    """In an upload, a known file's content can be left out: send `pedcc-sha256:DIGEST` under its name."""
    asked = await read_json(request, Digests)
    return KnownDigests(digests=await asyncio.to_thread(gateway.library.known, query.collection, asked.digests))


@router.get("/images/{image_id}")
def get_image(gateway: Services, image_id: Identifier, query: InCollection) -> ImageInfo:
    return gateway.library.get(query.collection, image_id)


@router.get("/images/{image_id}/file", **answers("application/octet-stream"))
def get_image_file(gateway: Services, image_id: Identifier, query: InCollection) -> Response:
    """As it was sent."""
    info, data = gateway.library.file(query.collection, image_id)
    name = quote(info.name.rpartition("/")[2][-255:], safe="", errors="replace")
    headers = PRIVATE | {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(data, media_type="application/octet-stream", headers=headers)


@router.get("/images/{image_id}/thumbnail", **answers("image/jpeg"))
def get_image_thumbnail(gateway: Services, image_id: Identifier, query: InCollection) -> Response:
    """Upright, and with none of the file's metadata."""
    return Response(gateway.library.thumbnail(query.collection, image_id), media_type="image/jpeg", headers=PRIVATE)


@router.delete("/admin/images/{image_id}")
def remove_image(
    gateway: Services, caller: Admin, image_id: Identifier, query: Annotated[RemovalQuery, Query()]
) -> ChangedImages:
    return gateway.library.remove(query.collection, image_id, caller.key_id, purge=query.purge)
