"""What an exported file says about itself, in its metadata `pedcc`."""

from typing import Any

from pydantic import BaseModel

from pedcc.schemas.catalogue import CollectionSettings

FORMAT = 1


class ExportedClass(BaseModel):
    label: str
    metadata: dict[str, Any]
    group: str | None
    expert_id: str  # the newest that learned it


class ExportInfo(BaseModel):
    format: int = FORMAT
    collection: str
    version: int
    shape: tuple[int, int]  # of the encoder's input
    settings: CollectionSettings
    anomaly_threshold: float | None
    classes: list[ExportedClass]  # in the order of the outputs
