"""A task: one labelled batch on its way to becoming an expert."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from pedcc.schemas.catalogue import PixelRange
from pedcc.schemas.common import WHOLE_IMAGE, CollectionQuery, EncoderChoice, Label, Region, Request
from pedcc.schemas.predictions import Scoring

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Kind = Literal["learn", "evaluate", "rebuild", "tuning", "change"]
Preference = Literal["accuracy", "speed"]
ENDED = ("succeeded", "failed", "cancelled")


class TaskOptions(Request):
    labels_from: Literal["top", "parent"] | None = Field(None, description="Which nested folder is the label.")
    name_encoding: str = Field("utf-8", description="The code page of file names that are not UTF-8.")
    new_classes: bool = Field(True, description="False refuses a label that does not exist yet.")
    replace: bool = Field(False, description="These labels' earlier images no longer count.")
    sync: bool = Field(
        False, description="Also remove the images that came from these folders and are no longer there."
    )
    architecture: Literal["head", "cnn", "lenet", "vgg", "wrn-28-10"] | None = None
    preset: Literal["paper1", "paper2"] | None = Field(None, description="That paper's training settings.")
    mirror: bool | None = Field(None, description="Also train on mirror images. Not for characters.")
    epochs: int | None = Field(None, ge=1, le=10_000)
    seed: int | None = Field(None, ge=0, lt=2**32)
    dimension: int | None = Field(None, ge=2, le=2048, description="Of the PEDCC centres.")
    scale: float | None = Field(None, gt=0, le=1000, description="The loss's s.")
    margin: float | None = Field(None, ge=0, le=2, description="The loss's m.")
    root: float | None = Field(None, ge=1, le=100, description="The loss's n.")
    refine: bool | None = Field(None, description="Between-class refinement.")
    special_epochs: int | None = Field(None, ge=1, le=10_000)
    global_epochs: int | None = Field(None, ge=1, le=10_000)

    def for_training(self) -> dict[str, Any]:
        return self.model_dump(
            exclude={"labels_from", "name_encoding", "new_classes", "replace", "sync"}, exclude_none=True
        )

    @field_validator("name_encoding")
    @classmethod
    def _is_code_page(cls, name: str) -> str:
        try:
            if b"a/b".decode(name) == "a/b":
                return name
        except LookupError, ValueError:
            pass
        raise ValueError(f"{name!r} is not a code page, such as cp437 or cp932")


class TaskQuery(CollectionQuery):
    wait: float = Field(0, ge=0, le=3600, description="Answer when the task ends, or after this many seconds.")


class EvaluationQuery(CollectionQuery):
    version: int | None = Field(None, ge=0, lt=2**31, description="The version to score; by default the current one.")
    against: int | None = Field(
        None, ge=0, lt=2**31, description="A version to compare with; by default the current one, if that is another."
    )
    scoring: Scoring | None = None
    classes: list[Label] = Field([], description="Let only these classes compete.")
    max_error: float = Field(0.01, gt=0, lt=1, description="The share of accepted answers that may be wrong.")


class RebuildRequest(Request):
    """What is left out stays as it is."""

    encoder: EncoderChoice | None = None
    pixel_range: PixelRange | None = None
    region: Region | None = Field(None, description="[0, 0, 1, 1] clears it.")

    def settings(self) -> dict[str, Any]:
        """Those that it changes."""
        changed = self.model_dump(exclude={"encoder"}, exclude_none=True)
        return changed | ({"region": None} if self.region == WHOLE_IMAGE else {})


class TuningRequest(Request):
    minutes: float | None = Field(None, ge=0.1, le=1440, description="About how long it may take.")
    encoder: EncoderChoice | None = Field(None, description="Tune this one. By default the images choose.")
    prefer: Preference | None = Field(None, description="Lean toward a larger or a smaller encoder.")


class Progress(BaseModel):
    stage: str
    done: int
    total: int
    epoch: int | None = None
    loss: float | None = None
    seconds_left: float | None = Field(None, description="In this stage, or for a tuning in all.")


class Skipped(BaseModel):
    name: str
    reason: str


class Task(BaseModel):
    id: str
    kind: Kind
    collection: str
    status: Status
    progress: Progress
    classes: list[str]
    accepted: int = Field(description="Images trained on. Until the task ends, those that look usable.")
    already_taught: int = Field(0, description="Images that the collection already held under the same label.")
    relabelled: int = Field(0, description="Images that it held under another label. `accepted` counts them too.")
    removed: int = Field(0, description="Images that no longer count, through `replace` or `sync`.")
    skipped: list[Skipped]
    warnings: list[str]
    expert_id: str | None
    version: int | None
    error: str | None
    attempts: int
    in_effect: bool = Field(False, description="Whether an undo would change anything.")
    key_id: str | None = Field(None, description="Of the key that sent it, or `admin`. Null if it started by itself.")
    key_name: str | None = None
    created_at: datetime
    ended_at: datetime | None


class Preview(BaseModel):
    classes: dict[str, int] = Field(description="Training images that look usable, by label.")
    held_out: int
    already_taught: int = 0
    relabelled: int = 0
    removed: list[str] = Field(default=[], description="The names of the images that `replace` or `sync` would remove.")
    skipped: list[Skipped]
    warnings: list[str] = Field(default=[], description="What may be wrong with the labels as they were read.")
