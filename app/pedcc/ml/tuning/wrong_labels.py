"""Which photos look mislabelled. They count against every encoder alike, and so hide which one is better."""

from collections.abc import Sequence

from pedcc.ml.hyperparameters import AGREED_CONFIDENCE

Answers = Sequence[tuple[str, float]]  # one encoder's label and confidence for each photo, as if it were not taught


def look_mislabelled(labels: Sequence[str], by_encoder: Sequence[Answers]) -> list[bool]:
    """All of the encoders have to name the same other class, so that leaving the photo out favours none."""

    def refuted(label: str, answers: Answers) -> bool:
        named, confidence = {other for other, _ in answers}, sum(own for _, own in answers) / len(answers)
        return len(named) == 1 and label not in named and confidence > AGREED_CONFIDENCE

    return [refuted(label, answers) for label, *answers in zip(labels, *by_encoder, strict=True)]
