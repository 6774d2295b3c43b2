"""Issue and revoke lesser keys."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from pedcc.api.bodies import read_json
from pedcc.api.dependencies import ADMIN, Needs, Services
from pedcc.api.uploads import json_body
from pedcc.errors import Invalid
from pedcc.schemas.common import Identifier, Page, Paging
from pedcc.schemas.keys import Identity, KeyInfo, KeyRequest, NewKey
from pedcc.services.auth.access import Caller

router = APIRouter(prefix="/admin/keys", tags=["Keys"], dependencies=[ADMIN])
own_key = APIRouter(tags=["Keys"])


@own_key.get("/me")
def identify(
    gateway: Services, caller: Annotated[Caller, Depends(Needs(None, in_queried_collection=False))]
) -> Identity:
    """What the key that was sent may do."""
    return Identity(role=caller.role, collection=caller.collection, collections=gateway.collections.open_to(caller))


@router.post("", status_code=201, openapi_extra=json_body(KeyRequest))
async def create_key(request: Request, response: Response, gateway: Services) -> NewKey:
    if request.query_params:  # ignoring ?collection= would issue a key for every collection
        raise Invalid("This route takes no query. To limit a key to one collection, put `collection` in the body.")
    response.headers["Cache-Control"] = "no-store"
    return await asyncio.to_thread(gateway.access.issue, await read_json(request, KeyRequest))


@router.get("")
def list_keys(gateway: Services, paging: Annotated[Paging, Query()]) -> Page[KeyInfo]:
    return gateway.access.page(paging)


@router.delete("/{key_id}", status_code=204)
def revoke_key(gateway: Services, key_id: Identifier) -> None:
    gateway.access.revoke(key_id)
