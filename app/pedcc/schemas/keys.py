"""API keys."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from pedcc.schemas.common import CollectionName, Label, Request

Role = Literal["predict", "teach", "monitor"]
ADMIN_KEY_ID = "admin"


class KeyRequest(Request):
    role: Role = Field(description="`teach` may also predict; `monitor` reads only /metrics.")
    name: Label | None = Field(None, description="To recognise the key by.")
    collection: CollectionName | None = Field(None, description="The only collection that it opens.")


class KeyInfo(BaseModel):
    id: str
    role: Role
    name: str | None
    collection: str | None
    created_at: datetime


class NewKey(KeyInfo):
    key: str = Field(description="Shown this once. Only its hash is stored.")


class Identity(BaseModel):
    role: Role | Literal["admin"]
    collection: str | None
    collections: list[str] = Field([], description="Those that exist and that it may ask.")
