"""The verdict on made-up scores, in place of two encoders."""

from types import SimpleNamespace

import pytest

from pedcc.ml.tuning.comparison import Performance
from pedcc.schemas.reports import EncoderScore
from pedcc.schemas.tasks import TuningRequest
from pedcc.services.trainer.tuning import verdict
from pedcc.services.trainer.tuning.candidate import Candidate
from pedcc.services.trainer.tuning.split import split
from tests.support.tuning import library

RIVAL, TUNED = {"size": 224, "pooling": "tokens"}, {"size": 112, "pooling": "tokens", "tuned": ["key", "2000"]}


def judged(monkeypatch, tried, photos, rival, tuned, named=None, prefer=None):
    def scored(attempt, encoder, result):
        speed = 1e6 / encoder["size"] ** 2
        return EncoderScore(encoder="any", tuned="tuned" in encoder, accuracy=result.accuracy, images_per_second=speed)

    monkeypatch.setattr(verdict, "_tried", tried)
    monkeypatch.setattr(verdict, "_scored", scored)
    described = SimpleNamespace(labels={"0": "kiwi", "1": "lime"})
    attempt = SimpleNamespace(
        described=described, lease=SimpleNamespace(encoder=named), asked=TuningRequest(prefer=prefer)
    )
    return verdict.judge(attempt, rival, Candidate(tuned, 1, 1, []), photos)


@pytest.mark.parametrize(("loss_on_right_labels", "winner"), [(0.3, RIVAL), (0.1, TUNED)])
def test_wrong_labels_do_not_decide_the_verdict_but_are_in_its_report(monkeypatch, loss_on_right_labels, winner):
    photos = split(library([400, 400]), None)
    mislabelled = photos.held_out[:10]

    def tried(attempt, encoder, asked):
        """The tuned one is less sure, so it loses less on a wrong label."""
        wrong = [photo in mislabelled for photo in asked.held_out]
        answers = [(str(int(photo.class_id) ^ flip), 0.9) for photo, flip in zip(asked.held_out, wrong, strict=True)]
        on_right, on_wrong = (0.2, 5) if encoder == RIVAL else (loss_on_right_labels, 2)
        share = sum(wrong) / len(wrong)
        return Performance(answers, 1 - share, on_right + share * (on_wrong - on_right), (1, 0))

    found = judged(monkeypatch, tried, photos, RIVAL, TUNED, prefer="speed")
    assert (found.winner, found.report.images) == (winner, len(photos.held_out))
    assert found.report.tuning.after.accuracy == 1 - 10 / len(photos.held_out)


@pytest.mark.parametrize(
    ("each", "size", "lost", "tuned_before", "named", "serves"),
    [
        (400, 224, 1, False, False, True),
        (400, 224, 3, False, False, False),
        (100, 224, 1, False, False, False),
        (400, 160, 1, False, False, False),
        (400, 224, 1, True, False, False),
        (400, 224, 1, True, True, True),
    ],
)
def test_one_easy_photo_does_not_throw_a_full_sized_tuning_away(
    monkeypatch, each, size, lost, tuned_before, named, serves
):
    photos, tuned = split(library([each, each]), None), TUNED | {"size": size}
    rival = RIVAL | ({"tuned": ["earlier", "2000"]} if tuned_before else {})

    def tried(attempt, encoder, asked, harder=False):
        wrong = lost if encoder == tuned else 0
        answers = [(str(int(photo.class_id) ^ (row < wrong)), 0.9) for row, photo in enumerate(asked.held_out)]
        return Performance(answers, 1 - wrong / len(answers), wrong / len(answers), (1, 0))

    found = judged(monkeypatch, tried, photos, rival, tuned, RIVAL if named else None)
    assert (found.winner == tuned, "too easy to show a gain" in found.report.tuning.summary) == (serves, serves)


@pytest.mark.parametrize(
    ("size", "right", "asked", "serves", "warned"),
    [
        (112, 1.0, {}, False, True),
        (112, 1.0, {"prefer": "accuracy"}, False, True),
        (112, 1.0, {"prefer": "speed"}, True, True),
        (112, 1.0, {"named": RIVAL | {"size": 112}}, True, True),
        (112, 0.9, {}, True, False),
        (224, 1.0, {}, True, False),
    ],
)
def test_easy_photos_do_not_vouch_for_fewer_pixels_unless_asked(monkeypatch, size, right, asked, serves, warned):
    def tried(attempt, encoder, photos, harder=False):
        return Performance([(photo.class_id, 0.9) for photo in photos.held_out], right, 0.1, (1, 0))

    found = judged(monkeypatch, tried, split(library([400, 400]), None), RIVAL, TUNED | {"size": size}, **asked)
    assert (found.report.tuning.published, "sees fewer pixels" in found.report.tuning.summary) == (serves, warned)
