"""The client's methods for the review queue."""

from collections.abc import Iterable, Iterator, Mapping

from pedcc.client.base import step
from pedcc.client.teaching import Teaching
from pedcc.schemas.common import Page
from pedcc.schemas.reviews import Decided, Review


class Reviewing(Teaching):
    def reviews(self) -> Iterator[Review]:
        """Pile by pile, the largest first."""
        return self._list(Page[Review], "/reviews")

    def review_file(self, prediction_id: str, *, thumbnail: bool = False) -> bytes:
        return self._send("GET", f"/reviews/{step(prediction_id)}/{'thumbnail' if thumbnail else 'file'}")

    def decide(self, *, label: Mapping[str, str] = {}, dismiss: Iterable[str] = (), wait: bool = True) -> Decided:
        """By the predictions' ids, all or none. The labelled ones are taught as one task."""
        body = {
            "label": [{"id": prediction_id, "label": right} for prediction_id, right in label.items()],
            "dismiss": [dismiss] if isinstance(dismiss, str) else list(dismiss),
        }
        decided = self._call(Decided, "POST", "/reviews/decisions", body)
        return decided.model_copy(update={"task": self.wait(decided.task.id)}) if decided.task and wait else decided
