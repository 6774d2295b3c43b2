"""A question about an image, and its answer."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from pedcc.schemas.common import Box, CollectionQuery, Label, RegionText, Request

Scoring = Literal["gated", "cosine"]


class PredictQuery(CollectionQuery):
    top_k: int = Field(1, ge=1, le=1000, description="How many labels `top` lists.")
    classes: list[Label] = Field([], description="Let only these classes compete. Repeat it for each.")
    scoring: Scoring | None = Field(None, description="`cosine` leaves the gate out, as the paper does.")
    heatmap: bool = Field(False, description="In an inspection collection, also say where the image is unusual.")
    trial: bool = Field(False, description="Keep it out of the review queue and of the counts of answers.")
    region: list[RegionText] = Field(
        [],
        max_length=64,
        description="x,y,width,height as shares, in place of the collection's. A batch takes several.",
    )


class EncodedImage(Request):
    image: str = Field(description="The file in base64, or as a `data:` URL.")


class Candidate(BaseModel):
    label: str
    confidence: float | None = Field(description="A calibrated probability. Null with no encoder.")
    cosine: float
    score: float
    expert_id: str
    metadata: dict[str, Any] = {}


class Anomaly(BaseModel):
    score: float = Field(description="How far the image's worst spots are from anything on a good part.")
    threshold: float = Field(description="The score above which a part is flagged.")
    heatmap: list[list[float]] | None = Field(None, description="Rows over the upright image, on the score's scale.")


class Group(BaseModel):
    label: str
    confidence: float | None = Field(description="The sum over the group's classes.")


class Prediction(Candidate):
    id: str | None = Field(None, description="To review it by. Null with no server.")
    accepted: bool | None = Field(None, description="Sure enough, and not unknown. Null with no `accept_above`.")
    group: Group | None = Field(None, description="Of the label's class, if it has one.")
    region: Box | None = Field(None, description="The part of the image that was looked at. Null for all of it.")
    unknown: bool | None = Field(description="The image resembles no class that was taught. Null with no encoder.")
    familiarity: float | None
    version: int
    top: list[Candidate]
    anomaly: Anomaly | None = Field(None, description="Null unless the collection has good parts; see `normal`.")


class NamedPrediction(Prediction):
    name: str


class NamedError(BaseModel):
    name: str
    error: str


class BatchResult(BaseModel):
    results: list[NamedPrediction | NamedError]
