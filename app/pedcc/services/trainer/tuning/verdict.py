"""Judge a tuned encoder against its rival on the held-out photos, and say the result in plain words."""

import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from operator import not_

import numpy as np

from pedcc.arrays import Floats, shape_of
from pedcc.errors import some
from pedcc.ml.encoders.encoder import Encoder, every_view
from pedcc.ml.encoders.spec import short_name, spec_from_json
from pedcc.ml.encoders.views import VIEWS
from pedcc.ml.gate.calibration import Handicap
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.tuning.comparison import (
    Performance,
    cannot_tell,
    is_as_accurate_and_faster,
    is_clearly_worse,
    is_more_accurate,
    is_too_easy,
    made_harder,
    performance,
)
from pedcc.ml.tuning.wrong_labels import look_mislabelled
from pedcc.registry.catalogue import Description
from pedcc.registry.database import in_chunks
from pedcc.registry.editing import Pin
from pedcc.registry.examples import Example
from pedcc.registry.features import gives_patches
from pedcc.registry.rebuilding import Material
from pedcc.registry.tuned_encoders import artifact_of
from pedcc.schemas.reports import EncoderScore, Report, TuningReport
from pedcc.services.trainer.kept_images import encode_kept
from pedcc.services.trainer.scores import LabelledAnswer, basic_report
from pedcc.services.trainer.tuning.attempt import Attempt
from pedcc.services.trainer.tuning.candidate import Candidate
from pedcc.services.trainer.tuning.split import Split
from pedcc.services.versions.banks import good_examples, inspector_of, left_out_findings
from pedcc.services.versions.image_sums import StoredFeatures
from pedcc.services.versions.sums_cache import load_bank

_TIMED_IMAGES, _TIMED_ROUNDS = 8, 3
_ENCODED_AT_ONCE = 32
_ROUGH = 0.06  # of an accuracy; about 70 photos in even classes
_HIDDEN_LOSS = " It sees fewer pixels, and photos this easy cannot show what that would cost on new ones."


@dataclass(frozen=True)
class Verdict:
    winner: Pin
    report: Report
    warnings: list[str]


def judge(attempt: Attempt, rival: Pin, candidate: Candidate, photos: Split) -> Verdict:
    pins = rival, candidate.encoder
    shown = before, after = [_tried(attempt, pin, photos) for pin in pins]
    if (trusted := without_mislabelled(photos, shown)) != photos:
        before, after = (_tried(attempt, pin, trusted) for pin in pins)
    # Not for an encoder that sees fewer pixels: what it gains on varied photos would hide what it loses in detail.
    as_large = rival is not None and candidate.encoder["size"] >= rival["size"]
    easy = is_too_easy(before, after) and not gives_patches(candidate.encoder)
    if harder := easy and as_large:
        shown = before, after = [_tried(attempt, pin, trusted, harder=True) for pin in pins]
        photos = trusted
    old, new = (_scored(attempt, pin, result) for pin, result in zip(pins, shown, strict=True))
    ratio = new.images_per_second / old.images_per_second
    more_accurate = is_more_accurate(before, after)
    faster = is_as_accurate_and_faster(before, after, ratio)
    worse = is_clearly_worse(before, after, [photo.class_id for photo in trusted.held_out])
    proven = candidate.proven and not artifact_of(rival) and not worse
    # One photo would decide between two that get nearly all right. At the same size, a tuning then gains on new photos.
    unrefuted = harder and cannot_tell(before, after) and not worse
    merits = {
        "more accurate": more_accurate,
        "as accurate and faster": faster,
        "better in cross-validation": proven,
        "as accurate on photos too easy to show a gain": unrefuted
        and (attempt.lease.encoder or not artifact_of(rival)),
    }
    # Easy photos cannot show what fewer pixels lose, so only a user who asks for a smaller encoder takes that risk.
    hides_loss = easy and not as_large
    asked_for = attempt.asked.prefer == "speed" or bool(attempt.lease.encoder)
    if wins := any(merits.values()) and (asked_for or not hides_loss):
        finding = f"is {next(merit for merit, holds in merits.items() if holds)}, and now serves"
    else:
        finding = (
            f"is not clearly better, so {old.encoder} {'as it was tuned before' if old.tuned else 'untuned'} serves"
        )
    labels = attempt.described.labels
    summary = (
        f"The tuned encoder ({new.encoder}) {finding}. On {len(photos.held_out):,} photos that neither was trained on, "
        f"{'zoomed, turned and lit anew since both got nearly all right, ' if harder else ''}"
        f"it gets {new.accuracy:.1%} right, against {old.accuracy:.1%} before. "
        f"It encodes {new.images_per_second:,.0f} images a second, against {old.images_per_second:,.0f}."
        f"{_HIDDEN_LOSS if hides_loss else ''}{caveats(photos, labels)}"
    )
    answers = [
        LabelledAnswer(photo.name or "", labels[photo.class_id], labels[answered], confidence)
        for photo, (answered, confidence) in zip(photos.held_out, shown[wins].answers, strict=True)
    ]
    report = basic_report("held-out", (), answers, np.empty((0, 0)), [])
    report.tuning = TuningReport(
        published=wins, summary=summary, before=old, after=new, trained_on=candidate.trained_on, steps=candidate.steps
    )
    return Verdict(candidate.encoder if wins else rival, report, candidate.warnings)


def caveats(photos: Split, labels: Mapping[str, str]) -> str:
    """What the held-out photos cannot show. `labels` are by class id."""
    counts = Counter(photo.class_id for photo in photos.held_out)
    unseen = sorted(label for class_id, label in labels.items() if class_id not in counts)
    told = f" No photo of {some(unseen)} was scored." if unseen else ""
    # The standard error of a mean recall is at most this.
    if math.sqrt(sum(0.25 / count for count in counts.values())) / len(counts) > _ROUGH:
        told += " With so few of each class the accuracies are rough, and new photos may score far lower."
    return f"{told} An evaluation on new photos tells more." if told else ""


def too_few(rival: Pin) -> Verdict:
    report = basic_report("held-out", (), [], np.empty((0, 0)), [])
    summary = (
        "Nothing was tuned: there are too few photos to hold some out and see a gain. "
        "That takes two classes or more, and about 60 photos with several of each. Near copies count as one."
    )
    report.tuning = TuningReport(published=False, summary=summary)
    return Verdict(rival, report, [])


def without_mislabelled(photos: Split, results: Sequence[Performance]) -> Split:
    """A held-out photo that looks mislabelled is still taught, but does not judge."""
    doubted = look_mislabelled([photo.class_id for photo in photos.held_out], [result.answers for result in results])
    trusted = photos._replace(
        training=[*photos.training, *compress(photos.held_out, doubted)],
        held_out=list(compress(photos.held_out, map(not_, doubted))),
    )
    return trusted if trusted.is_enough else photos


def _tried(attempt: Attempt, stored: Pin, photos: Split, *, harder: bool = False) -> Performance:
    backend, encoder = attempt.backend, attempt.context.encoder(stored, attempt.report)
    then, spec = replace(attempt.described, encoder=stored), spec_from_json(stored)
    assert spec
    encoding, taught = then.encoding, photos.held_out + photos.training
    ids = [str(photo.image_id) for photo in taught]
    good = good_examples(backend.database, attempt.version, then)
    wanted = {*ids, *(example.image_id for example in good)}
    found = [material for material in attempt.materials(encoding) if material.image_id in wanted]
    encode_kept(backend, attempt.lease, attempt.batch(encoder), encoding, found, attempt.report)
    features = StoredFeatures(backend.database, encoding).of_images(ids)
    if harder:
        features[: len(photos.held_out)] = _harder_features(attempt, encoder, photos.held_out)
    every = Embeddings(tuple(photo.class_id for photo in taught), features)
    encoded = {material.image_id for material in found if material.folder or material.encoded}
    handicaps = _handicaps(attempt, then, [example for example in good if example.image_id in encoded], photos)
    return performance(every, every.rows(list(range(len(photos.held_out)))), spec, handicaps)


def _scored(attempt: Attempt, stored: Pin, result: Performance) -> EncoderScore:
    encoder, spec = attempt.context.encoder(stored, attempt.report), spec_from_json(stored)
    assert spec
    seconds = sum(
        share * _seconds(attempt, encoder, view) for view, share in zip(VIEWS, result.views, strict=True) if share
    )
    name, is_tuned = short_name(spec), bool(spec.tuned)
    return EncoderScore(encoder=name, tuned=is_tuned, accuracy=result.accuracy, images_per_second=1 / seconds)


def _handicaps(attempt: Attempt, then: Description, good: list[Example], photos: Split) -> list[Handicap]:
    """What the anomaly score adds for each held-out photo, in an inspection collection."""
    labels = then.labels
    ordered = [labels[class_id] for class_id in sorted({photo.class_id for photo in photos.held_out + photos.training})]
    bank = load_bank(
        attempt.backend, attempt.version.collection_id, then, good if then.settings.normal in ordered else []
    )
    images = [(str(photo.image_id), str(photo.copy_group)) for photo in photos.held_out]
    findings = left_out_findings(attempt.backend.database, then.encoding, inspector_of(bank, then, ordered), images)
    return [finding.handicap for finding in findings]


def _harder_features(attempt: Attempt, encoder: Encoder, held_out: Sequence[Material]) -> list[Floats]:
    features: list[Floats] = []
    with ThreadPoolExecutor(encoder.concurrency) as pool:
        for images in in_chunks(made_harder(attempt.pixels(held_out, encoder.size, "comparing")), _ENCODED_AT_ONCE):
            attempt.at("comparing")()
            features += pool.map(partial(every_view, encoder), images)
    return features


def _seconds(attempt: Attempt, encoder: Encoder, view: int) -> float:
    """For one image among many, in the best round."""
    images = [np.zeros((*shape_of(encoder.size), 3), np.uint8)] * max(_TIMED_IMAGES, 2 * encoder.concurrency)
    rounds = []
    with ThreadPoolExecutor(encoder.concurrency) as pool:
        for _ in range(_TIMED_ROUNDS):
            attempt.at("comparing")()
            started = time.perf_counter()
            list(pool.map(partial(encoder.encode, view=view), images))
            rounds.append(time.perf_counter() - started)
    return min(rounds) / len(images)
