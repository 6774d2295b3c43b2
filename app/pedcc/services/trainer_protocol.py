"""What a runner and its trainer process say to each other, as one line of JSON a message."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from pedcc.registry.leases import Lease
from pedcc.registry.publishing import NewExpert
from pedcc.registry.tasks import Account
from pedcc.schemas.tasks import Progress


@dataclass(frozen=True)
class Start:
    """The first message. It goes through the pipe because settings hold secrets."""

    settings: dict[str, Any]
    installation: str


@dataclass(frozen=True)
class Working:
    progress: Progress
    kind: Literal["working"] = "working"


@dataclass(frozen=True)
class Outcome:
    """Either `expert` or `error` is set."""

    account: Account | None = None
    expert: NewExpert | None = None
    error: str | None = None
    passing: bool = False  # another attempt may not meet this error
    spoilt: bool = False  # the process must be replaced: a GPU error outlives the call that raised it
    kind: Literal["outcome"] = "outcome"


START = TypeAdapter(Start)
JOB = TypeAdapter(Lease)
REPLY: TypeAdapter[Working | Outcome] = TypeAdapter(Annotated[Working | Outcome, Field(discriminator="kind")])
