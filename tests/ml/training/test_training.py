from dataclasses import replace

import numpy as np
import pytest
import torch

from pedcc.errors import Invalid
from pedcc.ml.experts.architectures import ARCHITECTURES, PixelBody
from pedcc.ml.experts.expert import network_in, network_to_bytes
from pedcc.ml.experts.networks import cosines
from pedcc.ml.training.augmentation import augmented
from pedcc.ml.training.experts import Images, train_on
from pedcc.ml.training.recipes import recipe_for
from tests.support.experts import train_expert
from tests.support.features import clusters
from tests.support.pictures import drawing

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"  # what is trained there always predicts on the CPU


def drawings(size, each, start=0):
    kinds = [kind for kind in ("disc", "stripes") for _ in range(each)]
    pixels = np.stack([np.asarray(drawing(kind, start + n).resize((size, size))) for n, kind in enumerate(kinds)])
    return Images(kinds, np.empty((len(kinds), 2, 0), dtype=np.float32), pixels)


@pytest.mark.parametrize(("architecture", "epochs"), [("lenet", 30), ("cnn", 40), ("vgg", 40)])
def test_an_own_network_learns_and_answers_alike_from_its_file(architecture, epochs):
    expert, _ = train_expert(drawings(28, 4), recipe_for(architecture, epochs=epochs), device=DEVICE)
    unseen = drawings(28, 5, start=100).pixels
    found = cosines(expert.network, unseen)
    assert found.argmax(axis=1).tolist() == [0] * 5 + [1] * 5
    assert cosines(network_in(network_to_bytes(expert.network)), unseen) == pytest.approx(found, abs=1e-5)


def test_the_wide_resnet_has_its_published_size_and_trains():
    assert round(sum(p.numel() for p in PixelBody("wrn-28-10").parameters()) / 1e6, 1) == 36.5
    images, losses = drawings(ARCHITECTURES["wrn-28-10"].size, 2), []
    train_expert(
        images, recipe_for("wrn-28-10", epochs=4), device=DEVICE, on_step=lambda step: losses.append(step.loss)
    )
    assert losses[-1] < losses[0]


def test_the_presets_hold_the_papers_schedules():
    first, second = recipe_for(preset="paper1"), recipe_for(preset="paper2")
    assert (first.architecture, first.schedule.batch, first.schedule.steps(2560)) == ("vgg", 256, 1200)
    rates = [first.schedule.rate_at(10 * epoch, 1200) for epoch in (19, 20, 50, 80, 100)]
    assert rates == pytest.approx([0.1, 0.01, 1e-3, 1e-4, 1e-5])
    assert (second.architecture, second.refine) == ("lenet", True)
    assert [second.schedule.rate_at(step, 999) for step in (299, 300, 600)] == pytest.approx([1e-3, 4e-4, 1.6e-4])


def test_images_are_mirrored_only_when_asked():
    left = torch.zeros(64, 3, 28, 28)
    left[..., :14] = 1

    def mirrored(**options):
        varied = augmented(left, **options)
        return int((varied[..., :14].sum((1, 2, 3)) < varied[..., 14:].sum((1, 2, 3))).sum())

    torch.manual_seed(0)
    assert not recipe_for("cnn").mirror
    assert mirrored(jitter=True, mirror=False) == 0
    assert 16 < mirrored(jitter=True, mirror=True) < 48


def test_the_seed_decides_the_expert():
    files = [
        network_to_bytes(train_on(clusters(range(3), 5), recipe_for(epochs=5, seed=seed)).network) for seed in (1, 1, 2)
    ]
    assert files[0] == files[1] != files[2]


def test_a_training_that_diverges_is_an_error():
    recipe = recipe_for(epochs=9)
    with pytest.raises(Invalid, match="NaN"):
        train_expert(clusters(range(3), 5), replace(recipe, schedule=replace(recipe.schedule, rate=1e30)))


class InMemory(dict):
    seconds = 0
    load = dict.get
    save = dict.__setitem__


@pytest.mark.parametrize("options", [{"architecture": "cnn"}, {"architecture": "lenet", "preset": "paper1"}])
def test_a_resumed_training_ends_exactly_as_an_unbroken_one(options):
    images, recipe, saved, steps = drawings(28, 40), recipe_for(epochs=5, **options), InMemory(), []

    def die(step):
        if step.done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_expert(images, recipe, on_step=die, checkpoints=saved)
    resumed, _ = train_expert(images, recipe, on_step=lambda step: steps.append(step.done), checkpoints=saved)
    assert steps[0] == 4
    assert network_to_bytes(resumed.network) == network_to_bytes(train_on(images, recipe).network)
