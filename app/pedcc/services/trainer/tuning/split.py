"""Which photos a tuning trains on, and which it holds out. Ids decide, so that a photo stays on its side."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pedcc.ml.hyperparameters import (
    CALIBRATION_SAMPLE,
    HELD_OUT_PHOTOS,
    HELD_OUT_SHARES,
    LEAST_HELD_OUT,
    POOLING_LEAST_HELD_OUT,
    SEARCH_PHOTOS,
    SEARCH_PHOTOS_A_CLASS,
)
from pedcc.registry.rebuilding import Material

_MOST_CLASSES = 1000  # that are trained on. The others gain as the classes taught later do
_MOST_TRAINED = 8000  # photos, whose pixels are in memory at once
_DIGITS = 4


class Split(NamedTuple):
    """One image of each group of near copies."""

    training: list[Material]
    held_out: list[Material]  # that have a classmate
    held_out_below: str

    @property
    def is_enough(self) -> bool:
        return len(self.held_out) >= LEAST_HELD_OUT and len({photo.class_id for photo in self.training}) > 1


def split(found: Iterable[Material], at_most_below: str | None) -> Split:
    """`at_most_below` is the serving encoder's limit, if it is tuned: it must not have seen a held-out photo either."""
    kept = sorted((m for m in found if m.counts and m.folder), key=lambda m: (m.copy_group, m.image_id), reverse=True)
    photos = list({(m.copy_group, m.class_id): m for m in kept}.values())[::-1]
    share = min(max(HELD_OUT_PHOTOS / max(len(photos), 1), HELD_OUT_SHARES[0]), HELD_OUT_SHARES[1])
    below = f"{int(share * 16**_DIGITS):0{_DIGITS}x}"
    below = min(below, at_most_below or below)

    classes = dict(Counter(photo.class_id for photo in photos).most_common(_MOST_CLASSES))
    photos = [photo for photo in photos if photo.class_id in classes]
    training = evenly([photo for photo in photos if str(photo.copy_group) >= below], _MOST_TRAINED)
    held_out = [photo for photo in photos if str(photo.copy_group) < below][:CALIBRATION_SAMPLE]
    sizes = Counter(photo.class_id for photo in training + held_out)
    return Split(training, [photo for photo in held_out if sizes[photo.class_id] > 1], below)


def evenly(photos: Sequence[Material], most: int) -> list[Material]:
    """At most so many, of which the largest classes give up theirs first."""
    seen, places = Counter[str](), []
    for photo in photos:
        seen[photo.class_id] += 1
        places.append(seen[photo.class_id])
    return [photos[row] for row in sorted(sorted(range(len(photos)), key=places.__getitem__)[:most])]


def contest_photos(photos: Split) -> list[Material]:
    """The held-out ones that choose between a tuned encoder and a pooling. Empty if some class has too few."""
    trained, held_out = (Counter(photo.class_id for photo in side) for side in (photos.training, photos.held_out))
    enough = trained.keys() == held_out.keys() and min(held_out.values()) >= POOLING_LEAST_HELD_OUT
    return evenly(photos.held_out, HELD_OUT_PHOTOS) if enough else []


def search_sample(training: Sequence[Material], share: float) -> list[Material]:
    """Several photos each of some classes, with a `share` of the usual number in all."""
    most, by_class = round(share * SEARCH_PHOTOS), defaultdict[str, list[Material]](list)
    for photo in training:
        by_class[photo.class_id].append(photo)
    sample, room = list[Material](), most
    for own in sorted(by_class.values(), key=lambda own: -min(len(own), SEARCH_PHOTOS_A_CLASS)):
        if len(own) > 1 and room > 0:
            sample += own
            room -= min(len(own), SEARCH_PHOTOS_A_CLASS)
    return evenly(sample, most - min(room, 0))
