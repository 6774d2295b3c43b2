from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from pedcc.ml.encoders.backbones import load_network
from pedcc.ml.encoders.inputs import Inputs
from pedcc.ml.encoders.spec import BALANCED, Tuned, resized, spec_from_json, spec_named, spec_to_json
from pedcc.ml.encoders.views import WHOLE
from pedcc.ml.encoders.weights import locate_weights
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.tuning.comparison import (
    Performance,
    is_as_accurate_and_faster,
    is_clearly_worse,
    is_more_accurate,
    made_harder,
    performance,
)
from pedcc.ml.tuning.features import by_depth
from pedcc.ml.tuning.search import Search
from pedcc.ml.tuning.training import Tuner
from tests.support.features import clusters
from tests.support.pictures import drawing
from tests.support.tuning import SMALL


def load(spec):
    return load_network(spec, locate_weights(spec, None))


def drawings(size, kinds=("disc", "dots", "grid"), each=6):
    labels = [kind for kind in kinds for _ in range(each)]
    return np.array([drawing(kind, at).resize((size, size)) for at, kind in enumerate(labels)]), labels


def served(network, spec, pixels):
    given = zip(*(Inputs(spec).of(image, WHOLE) for image in pixels), strict=True)
    with torch.no_grad():
        return network(*(torch.from_numpy(np.stack(part)) for part in given)).numpy()


def test_the_search_sees_the_features_that_a_cut_encoder_would_serve():
    spec, (pixels, _) = spec_named(SMALL), drawings(64, each=1)
    cut = resized(spec, 64, 2)
    found = by_depth(load(spec), spec, pixels, lambda: None)
    assert found[:, 1] == pytest.approx(served(load(cut), cut, pixels), abs=0.02)
    assert found[:, 3] != pytest.approx(found[:, 1], abs=0.02)


class Saves(dict):
    seconds = 3600
    load, save = dict.get, dict.__setitem__


@pytest.mark.parametrize("name", [SMALL, "dinov2:size=56,depth=2", "timm/resnet18.a1_in1k:size=32"])
def test_a_paused_tuning_ends_as_an_unbroken_one_and_its_file_holds_what_it_learned(name, tmp_path):
    spec, saves = spec_named(name), Saves()
    pixels, labels = drawings(spec.size)

    def tuner(*, start):
        network = load(spec)
        made = Tuner(network, spec, pixels, labels, {"disc": (True, True)})
        if start:
            made.start(lambda: None)
        return made, network

    def pause(step):
        if step.done == 3:
            raise InterruptedError

    unbroken, network = tuner(start=True)
    weights = unbroken.train(6, lambda _: None)
    with pytest.raises(InterruptedError):
        tuner(start=True)[0].train(6, pause, saves)
    assert tuner(start=False)[0].train(6, lambda _: None, saves) == weights

    (tmp_path / "weights").write_bytes(weights)
    tuned = spec_from_json(spec_to_json(replace(spec, tuned=Tuned("key", "2000"))))
    assert tuned.fingerprint != spec.fingerprint
    stored, trained, untuned = (
        served(n, spec, pixels) for n in (load_network(tuned, tmp_path / "weights"), network, load(spec))
    )
    assert np.abs(stored - trained).max() < np.abs(untuned - trained).max() / 4


def test_classes_that_a_mirror_would_swap_are_never_mirrored():
    def picture(label, number):
        if label not in ("left", "right"):
            return drawing(label, number)
        image, shift = Image.new("RGB", (96, 96), "white"), number % 7
        ImageDraw.Draw(image).polygon([(8 + shift, 48), (45, 15 + shift), (45, 80)], "black")
        return image if label == "left" else image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)

    def flips(*classes):
        labels = [label for label in classes for _ in range(40 if label in ("disc", "dots") else 2)]
        pixels = np.array([picture(label, at).resize((64, 64)) for at, label in enumerate(labels)])
        return Search(labels, lambda _: pixels, load, lambda: None).as_it_is(resized(BALANCED, 64, 4)).flips

    found = flips("disc", "dots", "left", "right")
    assert [found[label][0] for label in ("disc", "left", "right")] == [True, False, False]


def test_each_class_counts_alike_in_a_comparison():
    large, small = clusters([0], 90, noise=0.01, dimension=16), clusters([1], 10, noise=0.01, dimension=16)
    small.features[:] = large.features[:10] + 1e-3
    small.features[:5] = -small.features[:5]  # so that no mean stands for this class
    photos = Embeddings((*large.labels, *small.labels), np.concatenate([large.features, small.features]))
    result = performance(photos, photos, replace(BALANCED, tolerance=None))
    right = np.array([answer == label for (answer, _), label in zip(result.answers, photos.labels, strict=True)])
    assert result.accuracy == pytest.approx((right[:90].mean() + right[90:].mean()) / 2) != right.mean()


@pytest.mark.parametrize(
    ("accuracy", "log_loss", "photos", "speed", "wins"),
    [
        (0.92, 0.2, 20, 0.5, True),
        (0.92, 0.4, 200, 3, False),
        (0.9, 0.3, 200, 2, True),
        (0.9, 0.3, 200, 1.1, False),
        (0.9, 0.3, 20, 2, False),
        (0.88, 0.2, 200, 5, False),
    ],
)
def test_a_tuned_encoder_wins_if_it_is_more_accurate_or_as_accurate_and_clearly_faster(
    accuracy, log_loss, photos, speed, wins
):
    before, after = (
        Performance([("a", 1)] * photos, *figures, (1, 0)) for figures in ((0.9, 0.3), (accuracy, log_loss))
    )
    assert (is_more_accurate(before, after) or is_as_accurate_and_faster(before, after, speed)) == wins


@pytest.mark.parametrize(("lost", "gained", "worse"), [(1, 0, False), (2, 0, False), (3, 0, True), (5, 2, False)])
def test_a_photo_or_two_do_not_overrule_a_cross_validation(lost, gained, worse):
    def wrong_about(rows):
        answers = [("good" if row in rows else "crack", 1) for row in range(20)]
        return Performance(answers, 1 - len(rows) / 20, len(rows), (1, 0))

    assert is_clearly_worse(wrong_about(range(10, 10 + gained)), wrong_about(range(lost)), ["crack"] * 20) == worse


def test_two_encoders_meet_the_same_harder_photos_whatever_their_sizes():
    small, large = (drawings(size, ("disc", "triangle"))[0] for size in (48, 96))
    shrunk = made_harder(large).reshape(-1, 48, 2, 48, 2, 3).mean(axis=(2, 4))
    assert np.abs(made_harder(small) - shrunk).mean() < np.abs(small - shrunk).mean() / 4
