"""Shapes that several routes share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic_core import ErrorDetails, PydanticCustomError

from pedcc.errors import Invalid
from pedcc.names import clean_label

DEFAULT_COLLECTION = "default"


def _label(text: str) -> str:
    try:
        return clean_label(text)
    except Invalid as error:
        raise PydanticCustomError("label", "{reason}", {"reason": str(error)}) from None


Label = Annotated[str, AfterValidator(_label)]
CollectionName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
EncoderChoice = Annotated[str, Field(min_length=1, max_length=200, examples=["balanced", "dinov2:size=168"])]
Identifier = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,64}$")]


WHOLE_IMAGE = 0, 0, 1, 1
_LEAST_REGION = 0.001


def _inside(region: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    x, y, width, height = region
    if not (x >= 0 and y >= 0 and min(width, height) >= _LEAST_REGION and max(x + width, y + height) <= 1 + 1e-6):
        raise ValueError("give x, y, width and height as shares of the image from 0 to 1, such as 0.5,0,0.5,0.4")
    return region


def _numbers(value: object) -> object:
    return tuple(value.split(",")) if isinstance(value, str) else value


Box = Annotated[
    tuple[float, float, float, float],
    WithJsonSchema({"type": "array", "items": {"type": "number"}, "minItems": 4, "maxItems": 4}),
]
Region = Annotated[Box, AfterValidator(_inside)]
RegionText = Annotated[Region, BeforeValidator(_numbers), WithJsonSchema({"type": "string", "example": "0,0,1,1"})]


class Request(BaseModel):
    """Input. A misspelt name is refused, since ignoring it would silently do something else."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CollectionQuery(Request):
    collection: CollectionName = Field(DEFAULT_COLLECTION, description="An independent recogniser.")


class Paging(Request):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,9}$", description="`next` of the page before.")


class ListQuery(CollectionQuery, Paging):
    pass


class Page[Item](BaseModel):
    items: list[Item]
    next: str | None


class Problem(BaseModel):
    """RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


def explain(error: ValidationError | list[ErrorDetails]) -> str:
    """One sentence for each thing that is wrong with an input."""
    sentences = []
    for problem in (error.errors() if isinstance(error, ValidationError) else error)[:10]:
        place = ".".join(str(step) for step in problem["loc"] if step not in ("query", "path", "header"))
        cause = "There is no such option" if problem["type"] == "extra_forbidden" else problem["msg"].rstrip(".")
        sentences.append(f"{place}: {cause}." if place else f"{cause}.")
    return " ".join(sentences)
