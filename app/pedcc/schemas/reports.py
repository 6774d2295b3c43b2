"""The report of a task or an evaluation."""

from typing import Literal

from pydantic import BaseModel, Field

Method = Literal["validation", "leave-one-out", "training", "evaluation", "held-out"]


class Score(BaseModel):
    images: int
    accuracy: float | None = Field(description="From 0 to 1. Null if no image could be scored.")


class ClassScore(Score):
    label: str


class Confusion(BaseModel):
    label: str
    answered: str
    images: int


class Mistake(BaseModel):
    name: str
    label: str
    answered: str
    confidence: float | None


class Pair(BaseModel):
    first: str
    second: str
    distance: float


class Matrices(BaseModel):
    labels: list[str]
    distances: list[list[float | None]] = Field(description="dist_bt; null for a class with no measured image.")
    confusions: list[list[int]] = Field(description="A row for each label. The last column counts every other answer.")


class Round(BaseModel):
    underfitting: list[str] = Field(description="Empty for M0, the basic training.")
    accuracy: float = Field(description="On validation.")
    kept: bool


class Changes(BaseModel):
    """From the version `against` to the one that was scored."""

    against: int
    accuracy: float = Field(description="Of the version `against`.")
    fixed: list[Mistake] = Field(description="Its mistakes that the scored version does not make.")
    broken: list[Mistake] = Field(description="The scored version's mistakes that it did not make.")


class EncoderScore(BaseModel):
    encoder: str
    tuned: bool
    accuracy: float = Field(description="On the held-out images, each class counting alike.")
    images_per_second: float = Field(description="Of the encoder alone, on the worker.")


class TuningReport(BaseModel):
    published: bool = Field(description="Whether the collection has another encoder now.")
    reversible: bool = Field(True, description="False if a purge has erased the encoder that it replaced.")
    summary: str = Field(description="What happened and why, in plain words.")
    before: EncoderScore | None = Field(None, description="Null if there were too few images to compare.")
    after: EncoderScore | None = Field(None, description="Of the tuned encoder, also if it was not published.")
    trained_on: int = 0
    steps: int = 0


class OperatingPoint(BaseModel):
    threshold: float
    good_rejected: int
    bad_missed: int


class InspectionReport(BaseModel):
    """A part is rejected if it is answered with a defect, or is `unknown`."""

    good: int
    bad: int = Field(description="Images under any label but `normal`, taught or not.")
    good_rejected: int
    bad_missed: int
    auroc: float | None = Field(description="Of the anomaly score. Null without both good and bad images.")
    threshold: float = Field(description="The collection's.")
    thresholds: list[OperatingPoint] = Field(description="What the anomaly score alone would do, at each threshold.")


class ScoredImage(Mistake):
    unknown: bool


class Acceptance(BaseModel):
    threshold: float
    accepted: float = Field(description="The share of the images. An unknown one is never accepted.")
    error: float | None = Field(description="The share of the accepted answers that are wrong.")
    error_at_most: float = Field(description="Its upper bound, at 95% confidence.")


class AcceptanceReport(BaseModel):
    max_error: float
    accept_above: float | None = Field(description="The recommended setting. Null if none is safe.")
    summary: str
    thresholds: list[Acceptance]


class Report(Score):
    method: Method = Field(description="Where the scores come from. Only `training` scores images that were seen.")
    mean_recall: float | None = Field(None, description="The mean of the classes' accuracies, each counting alike.")
    classes: list[ClassScore]
    confusions: list[Confusion] = Field(description="The commonest first.")
    wrong: list[Mistake] = Field(description="The surest first. For a task that learns, at most 1,000.")
    closest_pairs: list[Pair] = Field([], description="By dist_bt.")
    matrices: Matrices | None = Field(None, description="Up to 200 classes.")
    test: Score | None = Field(None, description="On the upload's test folder.")
    nearest_old_classes: list[Pair] = Field([], description="A new class, and the old one whose mean is nearest.")
    look_mislabelled: list[Mistake] = []
    need_more_images: list[str] = []
    refinement: list[Round] = []
    unknown: int | None = Field(None, description="In an evaluation, the images flagged as unknown.")
    changes: Changes | None = None
    acceptance: AcceptanceReport | None = Field(None, description="In an evaluation.")
    answers: list[ScoredImage] = Field([], description="In an evaluation, every image's.")
    tuning: TuningReport | None = None
    inspection: InspectionReport | None = Field(None, description="For a task, on its test folder if it has one.")
