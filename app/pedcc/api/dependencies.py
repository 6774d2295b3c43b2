"""What routes ask for. No route declares a body, so the key is always checked before one is read."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from pedcc.errors import Forbidden, Unauthenticated
from pedcc.schemas.common import DEFAULT_COLLECTION, CollectionQuery
from pedcc.services.auth.access import Caller, Right
from pedcc.services.gateway import Gateway

_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


Services = Annotated[Gateway, Depends(_gateway)]


class Needs:
    """A key with this right, for the collection in the query unless the route checks that itself."""

    def __init__(self, right: Right | None, *, in_queried_collection: bool = True) -> None:
        self._right = right
        self._in_queried_collection = in_queried_collection

    async def __call__(self, request: Request, gateway: Services, credentials: _Credentials) -> Caller:
        if credentials is None:
            raise Unauthenticated("Send a key in the header `Authorization: Bearer KEY`.")
        caller = await gateway.access.authorise(credentials.credentials, self._right)
        queried = request.query_params.getlist("collection") or [DEFAULT_COLLECTION]
        if self._in_queried_collection and not all(map(caller.may_open, queried)):
            raise Forbidden(f"This key opens only one collection. Add ?collection={caller.collection}.")
        return caller


ADMIN = Depends(Needs("admin"))
TEACH = Depends(Needs("teach"))
Admin = Annotated[Caller, ADMIN]
Teacher = Annotated[Caller, TEACH]
InCollection = Annotated[CollectionQuery, Query()]
