"""Collections, what they hold, and the changes that can be made to them."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema, field_validator

from pedcc.schemas.common import (
    Box,
    CollectionName,
    CollectionQuery,
    EncoderChoice,
    Identifier,
    Label,
    ListQuery,
    Region,
    Request,
)
from pedcc.schemas.predictions import Scoring

MOST_METADATA = 16_384
ReviewMode = Literal["off", "unsure", "all"]
TuningMode = Literal["auto", "manual"]


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if not -1e30 < ends[0] < ends[1] < 1e30:
        raise ValueError("give [low, high], with low under high and both within ±1e30")
    return ends


# Not as `prefixItems`, which generators of clients and of test requests misread.
_Pair = Annotated[
    tuple[float, float], WithJsonSchema({"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2})
]
PixelRange = Annotated[_Pair, AfterValidator(_rising)]


class ClassInfo(BaseModel):
    id: str
    label: str
    images: int = Field(description="Images trained on.")
    metadata: dict[str, Any]
    group: str | None = None


class ClassQuery(ListQuery):
    label: Label | None = Field(None, description="Only the class with this label.")


class ClassChange(Request):
    label: Label | None = None
    metadata: dict[str, Any] | None = Field(None, description="Replaces the old. Predictions return it.")
    group: Label | None = Field(None, description="Predictions give the group's summed confidence. Null clears it.")

    @field_validator("metadata")
    @classmethod
    def _is_small(cls, metadata: dict[str, Any] | None) -> dict[str, Any] | None:
        if len(json.dumps(metadata, allow_nan=False, ensure_ascii=False)) > MOST_METADATA:
            raise ValueError(f"metadata may take at most {MOST_METADATA:,} characters of JSON")
        return metadata


class Merge(Request):
    into: Identifier


class RemovalQuery(CollectionQuery):
    purge: bool = Field(False, description="Also erase it, so that no version can bring it back.")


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


class VersionInfo(BaseModel):
    version: int
    change: str
    created_at: datetime


class ListedVersion(VersionInfo):
    task_id: str | None = Field(None, description="That made it. Any other change is the admin key's.")
    restorable: bool = Field(True, description="False if a purge or later tunings have erased a part of it.")


class CollectionSettings(BaseModel):
    scoring: Scoring = "gated"
    unknown_rate: float | None = None
    pixel_range: _Pair | None = None
    normal: str | None = None
    region: Box | None = None
    accept_above: float | None = None


class CollectionChange(Request):
    encoder: EncoderChoice | None = Field(None, description="Once there is an expert, only a rebuild changes it.")
    scoring: Scoring | None = None
    unknown_rate: Annotated[float, Field(ge=0, le=0.5)] | None = Field(
        None, description="The share of taught classes' images to flag as unknown. Null lets it set itself."
    )
    pixel_range: PixelRange | None = Field(
        None, description="Black and white in 16-bit and float images. The first task with such files sets it."
    )
    keep_images: bool | None = Field(None, description="Keep each taught file. Turning it off erases them.")
    tuning: TuningMode | None = Field(None, description="`manual` tunes the encoder only when asked.")
    normal: Label | None = Field(None, description="The label of good parts. It makes this an inspection collection.")
    region: Region | None = Field(None, description="[x, y, width, height] as shares: only this is taught and asked.")
    accept_above: Annotated[float, Field(ge=0, le=1)] | None = Field(
        None, description="The confidence from which a prediction is `accepted`."
    )
    review: ReviewMode | None = Field(None, description="Which predictions' images to keep. `off` erases them.")


class NewCollection(CollectionChange):
    name: CollectionName


class CollectionInfo(CollectionSettings):
    name: str
    encoder: str
    tuned: bool = Field(False, description="Whether the encoder was tuned on this collection's images.")
    keep_images: bool = False
    tuning: TuningMode = "manual"
    review: ReviewMode = "off"
    version: int
    classes: int
    experts: int
    created_at: datetime
