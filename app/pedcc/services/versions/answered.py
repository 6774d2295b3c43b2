"""A prediction that may be kept for review, as the predictor hands it on."""

from typing import NamedTuple

from pedcc.arrays import Floats, Pixels
from pedcc.imaging.regions import Region
from pedcc.schemas.catalogue import ReviewMode
from pedcc.schemas.predictions import Prediction
from pedcc.services.versions.model import Framing


class Answered(NamedTuple):
    collection_id: str
    prediction: Prediction
    key_id: str
    file: bytes
    pixels: Pixels
    encoding: str
    features: Floats
    framing: Framing  # in which it was asked
    own_region: Region | None  # the collection's, in which it would be taught


def is_for_review(prediction: Prediction, mode: ReviewMode) -> bool:
    return mode == "all" or (mode == "unsure" and bool(prediction.unknown or prediction.accepted is False))
