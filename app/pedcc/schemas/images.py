"""The images that a collection was taught, and changes to them."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from pedcc.schemas.catalogue import VersionInfo
from pedcc.schemas.common import Identifier, Label, ListQuery, Request

MOST_AT_ONCE = 2000  # images in one request of JSON

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", description="The SHA-256 of a file.")]


class ImageInfo(BaseModel):
    id: str
    label: str
    name: str = Field(description="In the upload.")
    task_id: str = Field(description="Of the task that taught it.")
    digest: str = Field(description="The SHA-256 of its file.")
    kept: bool = Field(description="Whether its file and thumbnail can be fetched.")
    key_id: str | None = Field(description="Of the key that sent it, or `admin`.")
    key_name: str | None
    created_at: datetime
    suggested: str | None = Field(None, description="With `doubtful`, the class that it looks more like.")
    confidence: float | None = Field(None, description="In `suggested`.")


class ImageQuery(ListQuery):
    label: Label | None = Field(None, description="Only this class's.")
    task: Identifier | None = Field(None, description="Only those that this task taught.")
    doubtful: bool = Field(False, description="Only those that look mislabelled, the likeliest first.")


class Relabelling(Request):
    id: Identifier
    label: Label


class ImageChanges(Request):
    relabel: list[Relabelling] = Field([], max_length=MOST_AT_ONCE, description="A new label makes a class.")
    remove: list[Identifier] = Field([], max_length=MOST_AT_ONCE)


class ChangedImages(VersionInfo):
    task_id: str | None = Field(description="To undo this by. Null if nothing had to change, or for a purge.")
    relabelled: int
    removed: int
    warnings: list[str]


class Digests(Request):
    digests: list[Digest] = Field(max_length=MOST_AT_ONCE)


class KnownDigests(BaseModel):
    digests: list[str] = Field(description="Of those asked about, the files that need not be sent again.")
