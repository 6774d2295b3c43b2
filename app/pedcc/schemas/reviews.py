"""Predictions that wait for a person, and that person's decisions."""

from datetime import datetime

from pydantic import BaseModel, Field

from pedcc.schemas.common import Identifier, Request
from pedcc.schemas.images import MOST_AT_ONCE, Relabelling
from pedcc.schemas.tasks import Task


class ReviewedAnswer(BaseModel):
    label: str = Field(description="That was answered.")
    confidence: float | None
    unknown: bool | None
    accepted: bool | None
    version: int


class Review(ReviewedAnswer):
    id: str = Field(description="The prediction's.")
    pile: str = Field(description="Look-alikes share it. It is the id of the oldest of them.")
    copies: int = Field(description="How many predictions were of this image or a near copy.")
    key_id: str
    key_name: str | None
    created_at: datetime


class Decisions(Request):
    label: list[Relabelling] = Field([], max_length=MOST_AT_ONCE, description="Teach these, as one task.")
    dismiss: list[Identifier] = Field([], max_length=MOST_AT_ONCE, description="Erase these.")


class Decided(BaseModel):
    task: Task | None = Field(description="That teaches the labelled ones.")
    labelled: int
    dismissed: int
