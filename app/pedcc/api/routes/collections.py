"""Create, list, configure and delete collections. One is named in the path, or by ?collection=."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request

from pedcc.api.bodies import read_json
from pedcc.api.dependencies import ADMIN, InCollection, Services
from pedcc.api.uploads import json_body
from pedcc.errors import Invalid
from pedcc.schemas.catalogue import CollectionChange, CollectionInfo, NewCollection
from pedcc.schemas.common import CollectionName, Page, Paging

router = APIRouter(prefix="/admin/collections", tags=["Collections"], dependencies=[ADMIN])


@router.post("", status_code=201, openapi_extra=json_body(NewCollection))
async def create_collection(request: Request, gateway: Services) -> CollectionInfo:
    """Needed only for settings other than the defaults: a first task creates its collection."""
    return await asyncio.to_thread(gateway.collections.create, await read_json(request, NewCollection))


@router.get("")
def list_collections(gateway: Services, paging: Annotated[Paging, Query()]) -> Page[CollectionInfo]:
    return gateway.collections.page(paging)


@router.get("/{name}")
def get_collection(gateway: Services, name: CollectionName) -> CollectionInfo:
    return gateway.collections.get(name)


@router.patch("/{name}", openapi_extra=json_body(CollectionChange))
async def configure_collection(request: Request, gateway: Services, name: CollectionName) -> CollectionInfo:
    change = await read_json(request, CollectionChange)
    return await asyncio.to_thread(gateway.collections.configure, name, change)


@router.delete("/{name}", status_code=204)
def delete_collection(gateway: Services, name: CollectionName) -> None:
    """Erase it for good, with its history, its tasks and its files."""
    gateway.collections.delete(name)


@router.patch("", openapi_extra=json_body(CollectionChange))
async def configure_queried_collection(request: Request, gateway: Services, query: InCollection) -> CollectionInfo:
    return await configure_collection(request, gateway, query.collection)


@router.delete("", status_code=204)
def delete_queried_collection(request: Request, gateway: Services, query: InCollection) -> None:
    if "collection" not in request.query_params:
        raise Invalid("Name the collection to delete: /admin/collections/NAME.")
    gateway.collections.delete(query.collection)
