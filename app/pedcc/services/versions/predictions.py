"""Put an answer into the API's words. It imports nothing that the small install lacks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from pedcc.imaging.regions import Region
from pedcc.ml.answers import Answer
from pedcc.schemas.predictions import Anomaly, Candidate, Group, Prediction


class Described(Protocol):
    @property
    def metadata(self) -> dict[str, Any]: ...

    @property
    def group(self) -> str | None: ...


class Predictions:
    """Those of one version."""

    def __init__(
        self, version: int, labels: Sequence[str], classes: Mapping[str, Described], accept_above: float | None
    ) -> None:
        """`labels` are in the order of an answer's confidences."""
        self._version, self._classes, self._least = version, classes, accept_above
        self._members = defaultdict[str | None, list[int]](list)
        for position, label in enumerate(labels):
            self._members[classes[label].group].append(position)

    def of(self, answer: Answer, region: Region | None, anomaly: Anomaly | None) -> Prediction:
        top = [Candidate(**vars(match), metadata=self._classes[match.label].metadata) for match in answer.top]
        return Prediction(
            **vars(top[0]),
            accepted=None if self._least is None else not answer.unknown and (top[0].confidence or 0) >= self._least,
            group=self._group(answer),
            region=region,
            unknown=answer.unknown,
            familiarity=answer.familiarity,
            version=self._version,
            top=top,
            anomaly=anomaly,
        )

    def _group(self, answer: Answer) -> Group | None:
        if not (group := self._classes[answer.top[0].label].group):
            return None
        each = answer.confidences
        return Group(label=group, confidence=None if each is None else min(float(each[self._members[group]].sum()), 1))
