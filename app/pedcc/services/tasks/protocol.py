"""What a runner and its trainer process say to each other, as one line of JSON a message."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from pedcc.registry.leases import Lease
from pedcc.registry.publishing import Learned
from pedcc.registry.rebuilding import Premise, Rebuilt
from pedcc.registry.tasks import TaskSummary
from pedcc.schemas.tasks import Progress


@dataclass(frozen=True)
class Working:
    progress: Progress
    kind: Literal["working"] = "working"


@dataclass(frozen=True)
class Outcome:
    """With no `error`, a task that learns has `learned`, a rebuild `rebuilt`, and a tuning `premise`.

    A tuning that publishes has `rebuilt` as well.
    """

    summary: TaskSummary | None = None
    learned: Learned | None = None
    rebuilt: Rebuilt | None = None
    premise: Premise | None = None
    error: str | None = None
    transient: bool = False  # another attempt may not meet this error
    outdated: bool = False  # the collection changed under this attempt, so another is due at once
    needs_restart: bool = False  # the process must be replaced: a GPU error outlives the call that raised it
    kind: Literal["outcome"] = "outcome"


# The first message. Settings go through the pipe because they hold secrets.
SETTINGS = TypeAdapter(dict[str, Any])
JOB = TypeAdapter(Lease)
REPLY: TypeAdapter[Working | Outcome] = TypeAdapter(Annotated[Working | Outcome, Field(discriminator="kind")])
