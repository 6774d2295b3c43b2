"""Read what a collection holds."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from pedcc.api.dependencies import Needs, Services
from pedcc.schemas.catalogue import ClassInfo, ExpertInfo
from pedcc.schemas.common import CollectionQuery, Identifier, ListQuery, Page

router = APIRouter(tags=["Inspect"])


@router.get("/classes", dependencies=[Depends(Needs("teach"))])
def list_classes(gateway: Services, query: Annotated[ListQuery, Query()]) -> Page[ClassInfo]:
    return gateway.backend.catalogue.classes(query)


@router.get("/admin/experts", dependencies=[Depends(Needs("admin"))])
def list_experts(gateway: Services, query: Annotated[ListQuery, Query()]) -> Page[ExpertInfo]:
    return gateway.backend.catalogue.experts(query)


@router.get("/admin/experts/{expert_id}", dependencies=[Depends(Needs("admin"))])
def get_expert(gateway: Services, expert_id: Identifier, query: Annotated[CollectionQuery, Query()]) -> ExpertInfo:
    return gateway.backend.catalogue.expert(query.collection, expert_id)
