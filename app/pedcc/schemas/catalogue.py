"""What a collection holds."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field


class ClassInfo(BaseModel):
    id: str
    label: str
    images: int = Field(description="Images trained on.")
    metadata: dict[str, Any]


class ExpertInfo(BaseModel):
    id: str
    task_id: str
    classes: list[str]
    architecture: str
    images: int
    size: int = Field(description="Of its stored file, in bytes.")
    settings: dict[str, Any]
    metrics: dict[str, Any]
    created_at: datetime
