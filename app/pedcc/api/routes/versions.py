"""A collection's history, and going back in it."""

from typing import Annotated

from fastapi import APIRouter, Query

from pedcc.api.dependencies import ADMIN, InCollection, Services
from pedcc.schemas.catalogue import ListedVersion, VersionInfo
from pedcc.schemas.common import ListQuery, Page

router = APIRouter(prefix="/admin/versions", tags=["Versions"], dependencies=[ADMIN])


@router.get("")
def list_versions(gateway: Services, query: Annotated[ListQuery, Query()]) -> Page[ListedVersion]:
    """Newest first."""
    return gateway.contents.versions(query)


@router.post("/{version}/restore")
def restore_version(gateway: Services, version: int, query: InCollection) -> VersionInfo:
    """Make a new version that is the same as this one."""
    return gateway.contents.restore(query.collection, version)
