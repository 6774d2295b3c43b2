"""List the predictions that wait for review in piles, and teach or dismiss them."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import partial

import numpy as np

from pedcc.errors import Damaged, Invalid, NotFound, Unavailable, some
from pedcc.ml.gate.piles import piles
from pedcc.schemas.common import ListQuery, Page
from pedcc.schemas.reviews import Decided, Decisions, Review
from pedcc.services.backend import Backend
from pedcc.services.erasing import erase_reviewed
from pedcc.services.review.keeper import Keeper
from pedcc.services.tasks.intake import Intake, Labelled
from pedcc.storage.files import review_keys

_OTHER_GATEWAY_SECONDS = 1.5  # in which another gateway stores a prediction that it has just answered


class ReviewQueue:
    def __init__(self, backend: Backend, keeper: Keeper, intake: Intake) -> None:
        self._backend, self._keeper, self._intake = backend, keeper, intake

    def page(self, query: ListQuery) -> Page[Review]:
        """The largest pile first."""
        self._keeper.flush()
        items, rows = (
            self._backend.reviews.items(self._collection_id(query.collection)),
            defaultdict[str, list[int]](list),
        )
        for row, item in enumerate(items):
            rows[item["encoding"]].append(row)
        firsts: dict[int, int] = {}
        for own in rows.values():
            features = np.array([np.frombuffer(items[row]["vector"], "<f2") for row in own])
            firsts |= {row: own[first] for row, first in zip(own, piles(features), strict=True)}
        sizes, start = Counter(firsts.values()), int(query.cursor or 0)
        shown = sorted(firsts, key=lambda row: (-sizes[firsts[row]], firsts[row], row))[start : start + query.limit]
        listed = [
            Review.model_validate({**items[r], **items[r]["answer"], "pile": items[firsts[r]]["id"]}) for r in shown
        ]
        return Page(items=listed, next=str(start + query.limit) if start + query.limit < len(items) else None)

    def file(self, collection: str, prediction_id: str, *, thumbnail: bool = False) -> bytes:
        return self._read(self._items(collection, [prediction_id])[prediction_id], thumbnail)

    def decide(self, collection: str, decisions: Decisions, key_id: str) -> Decided:
        """All or none. An item leaves the queue once its task is queued, whose upload then holds the image."""
        if not (decisions.label or decisions.dismiss):
            raise Invalid("Give predictions to `label`, to `dismiss`, or both.")
        items = self._items(collection, [*(entry.id for entry in decisions.label), *decisions.dismiss])
        labels, dismissed = {(items[e.id], e.label) for e in decisions.label}, {items[one] for one in decisions.dismiss}
        wishes = Counter([*(item for item, _ in labels), *dismissed])
        if unclear := [item for item, count in wishes.items() if count > 1]:
            raise Invalid(
                f"An image and its near copies can have one label, or be dismissed. These have more: {some(unclear)}."
            )
        images = [Labelled(f"review-{item}", label, partial(self._read, item)) for item, label in sorted(labels)]
        task = self._intake.submit_labelled(collection, images, key_id) if images else None
        self._backend.reviews.remove(wishes)
        with suppress(Unavailable):  # the clean-up tries again
            erase_reviewed(self._backend, wishes)
        return Decided(task=task, labelled=len(labels), dismissed=len(dismissed))

    def _items(self, collection: str, prediction_ids: Collection[str]) -> dict[str, str]:
        self._keeper.flush()
        find = partial(self._backend.reviews.item_ids, self._collection_id(collection), prediction_ids)
        if set(prediction_ids).difference(found := find()) and self._backend.settings.broker_url:
            time.sleep(_OTHER_GATEWAY_SECONDS)
            found = find()
        if missing := sorted(set(prediction_ids).difference(found)):
            raise NotFound(
                f"These predictions are not in the review queue: {some(missing)}. They were decided or have expired, "
                "or the collection's setting `review` did not keep them."
            )
        return found

    def _collection_id(self, collection: str) -> str:
        latest = self._backend.catalogue.latest(collection)
        return latest.collection_id if latest else ""

    def _read(self, item: str, thumbnail: bool = False) -> bytes:
        try:
            with self._backend.store.reading(review_keys(item)[thumbnail]) as file:
                return file.read()
        except Damaged:
            raise NotFound(f"The image of the prediction {item} is not stored. Try again, or dismiss it.") from None
