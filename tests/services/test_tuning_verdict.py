"""The verdict on made-up scores, in place of two encoders."""

from types import SimpleNamespace

import pytest

from pedcc.ml.tuning.comparison import Performance
from pedcc.schemas.reports import EncoderScore
from pedcc.services.trainer.tuning import verdict
from pedcc.services.trainer.tuning.candidate import Candidate
from pedcc.services.trainer.tuning.split import split
from tests.support.tuning import library

RIVAL, TUNED = {"size": 224}, {"size": 112}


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

    def scored(attempt, encoder, result):
        speed = 1e6 / encoder["size"] ** 2
        return EncoderScore(encoder="any", tuned=encoder == TUNED, accuracy=result.accuracy, images_per_second=speed)

    monkeypatch.setattr(verdict, "_tried", tried)
    monkeypatch.setattr(verdict, "_scored", scored)
    attempt = SimpleNamespace(described=SimpleNamespace(labels={"0": "kiwi", "1": "lime"}))
    found = verdict.judge(attempt, RIVAL, Candidate(TUNED, 1, 1, []), photos)
    assert (found.winner, found.report.images) == (winner, len(photos.held_out))
    assert found.report.tuning.after.accuracy == 1 - 10 / len(photos.held_out)
