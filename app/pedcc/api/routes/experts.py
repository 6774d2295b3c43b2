"""List, inspect and remove experts."""

from typing import Annotated

from fastapi import APIRouter, Query

from pedcc.api.dependencies import ADMIN, InCollection, Services
from pedcc.schemas.catalogue import ExpertInfo, RemovalQuery, VersionInfo
from pedcc.schemas.common import Identifier, ListQuery, Page

router = APIRouter(prefix="/admin/experts", tags=["Experts"], dependencies=[ADMIN])


@router.get("")
def list_experts(gateway: Services, query: Annotated[ListQuery, Query()]) -> Page[ExpertInfo]:
    return gateway.contents.experts(query)


@router.get("/{expert_id}")
def get_expert(gateway: Services, expert_id: Identifier, query: InCollection) -> ExpertInfo:
    return gateway.contents.expert(query.collection, expert_id)


@router.delete("/{expert_id}")
def remove_expert(gateway: Services, expert_id: Identifier, query: Annotated[RemovalQuery, Query()]) -> VersionInfo:
    """Answers become what they would be had its task never been sent."""
    return gateway.contents.remove_expert(query.collection, expert_id, purge=query.purge)
