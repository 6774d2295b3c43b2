from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pedcc.arrays import shape_of, unit
from pedcc.ml.encoders.check_images import check_images
from pedcc.ml.encoders.loading import Encoders
from pedcc.ml.encoders.patch_network import PatchNetwork, PatchPooling
from pedcc.ml.encoders.spec import INSPECTION, Tuned, short_name, spec_named
from pedcc.ml.encoders.tuned_files import TunedFiles
from pedcc.ml.encoders.weights import locate_weights
from pedcc.ml.ensemble import Ensemble
from pedcc.ml.experts.pooled import Pooled
from pedcc.ml.gate.embeddings import Embeddings
from pedcc.ml.gate.statistics import measure
from pedcc.ml.hyperparameters import BANK_ODDEST, BANK_PATCHES, BANK_PHOTOS
from pedcc.ml.inspection.curves import auroc
from pedcc.ml.inspection.memory_bank import GoodPhoto, MemoryBank, heatmap_of, score_of
from pedcc.ml.inspection.patches import patches_from_bytes, patches_to_bytes
from pedcc.ml.scorer import Scorer
from pedcc.ml.tuning.pooling import gate_error, gate_error_on, pooling_error, pooling_error_on
from pedcc.ml.tuning.shapes import shaped, turns
from pedcc.registry.catalogue import Description
from pedcc.registry.examples import Example
from pedcc.services.versions.banks import chosen
from tests.support.features import both_views, clusters

KINDS = np.random.default_rng(0).normal(size=(6, 32))


def surface(number, spot=False):
    """Patches of five usual kinds, and perhaps one of a sixth."""
    random = np.random.default_rng(number)
    kinds = random.integers(0, 5, (10, 12))
    kinds[2, 7] = 5 if spot else kinds[2, 7]
    return unit(KINDS[kinds] + random.normal(0, 0.2, (10, 12, 32))).astype(np.float32)


def bank_of(count, copies=1):
    return MemoryBank.of(
        [GoodPhoto(f"{n}-{c}", str(n), patches_to_bytes(surface(n))) for n in range(count) for c in range(copies)]
    )


@pytest.mark.parametrize(("count", "copies"), [(10, 1), (10, 4), (150, 1)])
def test_few_new_good_parts_are_flagged_and_every_spot_is(count, copies):
    bank = bank_of(count, copies)
    good, bad = ([score_of(bank.distances(surface(n, spot))) for n in range(500, 700)] for spot in (False, True))
    assert np.mean(np.greater(good, bank.threshold())) <= 0.06
    assert min(bad) > bank.threshold()
    assert len(bank.entries) <= BANK_PATCHES + BANK_ODDEST * count * copies
    assert heatmap_of(bank.distances(surface(500, spot=True))).argmax() == 2 * 12 + 7


def test_the_threshold_flags_about_the_share_that_is_asked_for():
    bank = bank_of(150)
    scores = np.array([score_of(bank.distances(surface(n))) for n in range(500, 900)])
    assert np.mean(scores > bank.threshold(0.3)) == pytest.approx(0.3, abs=0.1)


def test_blank_images_give_a_usable_threshold():
    blank = unit(np.ones((4, 4, 8), np.float32))
    bank = MemoryBank.of([GoodPhoto(name, name, patches_to_bytes(blank)) for name in "abc"])
    assert score_of(bank.distances(blank)) < bank.threshold() < score_of(bank.distances(-blank))
    assert np.isfinite(heatmap_of(bank.distances(blank))).all()


def test_a_few_new_good_photos_are_in_the_bank_however_many_came_before():
    old = [Example(f"{n:05}", f"{n:05}", "good", "first", 0) for n in range(5000)]
    new = [Example(f"z{n}", f"z{n}", "good", "second", 0) for n in range(20)]
    picked = chosen(old + new, Description(None, None, {"first": None, "second": None}, {}))
    assert (len(picked), set(picked) >= set(new)) == (BANK_PHOTOS, True)


@given(st.integers(0, 10**6))
def test_stored_patches_keep_their_direction(seed):
    patches = surface(seed)
    assert np.sum(patches * patches_from_bytes(patches_to_bytes(patches)), axis=2).min() > 0.9995


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=12)] * 2)
def test_auroc_is_the_share_of_pairs_in_order(lower, higher):
    pairs = [(high > low) + (high == low) / 2 for low in lower for high in higher]
    assert auroc(np.array(lower), np.array(higher)) == pytest.approx(np.mean(pairs))


@settings(max_examples=100)
@given(st.integers(20, 8000), st.integers(20, 8000), st.sampled_from([2 / 3, 1, 4 / 3]))
def test_any_shape_has_a_name_keeps_the_work_and_is_long_the_same_way(height, width, share):
    spec = shaped(INSPECTION, [(height, width)], share)
    rows, columns = shape_of(spec.input_size)
    assert spec_named(short_name(spec)) == spec
    assert rows * columns == pytest.approx((share * INSPECTION.size) ** 2, rel=0.2)
    assert np.sign(columns - rows) == (np.sign(width - height) if max(width / height, height / width) >= 1.4 else 0)
    assert {turn(np.zeros((rows, columns, 3))).shape for turn in turns(spec)} == {(rows, columns, 3)}


def test_parts_that_lie_both_ways_get_a_square():
    assert shaped(INSPECTION, [(100, 900), (900, 100)] * 5, 1) == INSPECTION


def test_a_learned_pooling_sees_one_patch_that_the_mean_drowns():
    patches = np.array([surface(n, spot=n % 2).reshape(-1, 32) for n in range(40)])
    patches = unit(patches + np.random.default_rng(1).normal(0, 0.03, (40, 1, 32))).astype(np.float32)
    labels = ["good", "spot"] * 20
    assert pooling_error(patches, labels, "cpu", lambda _: None) < 0.02 < 0.2 < gate_error(patches.mean(axis=1), labels)
    known, asked = (Embeddings(tuple(labels[:20]), half) for half in np.split(patches, 2))
    swapped = Embeddings(asked.labels[::-1], asked.features)
    errors = [pooling_error_on(known, held_out, "cpu", lambda _: None) for held_out in (asked, swapped)]
    assert errors == pytest.approx([0, 1], abs=0.1)


def test_features_that_part_only_the_learned_photos_have_a_high_held_out_error():
    def photos(gap, seed):
        noise = np.random.default_rng(seed).normal(0, 1, (200, 8))
        return Embeddings(("spot", "good") * 100, noise + gap * np.array([1, -1] * 100)[:, None])

    assert gate_error_on(photos(2, 0), photos(2, 1)) == 0
    assert gate_error_on(photos(2, 0), photos(0, 1)) == pytest.approx(0.5, abs=0.1)


def test_a_pooling_that_fits_its_few_defects_closely_still_has_new_ones_named():
    def parts(defect, count, spread, seed):
        """Channel 0 is the defect's detector. The others were fitted to these very parts, and stray on new ones."""
        random = np.random.default_rng(seed)
        features = random.normal(0, spread, (count, 64)) + np.eye(64)[1]
        features[:, 0] = defect * random.uniform(0.6, 1.4, count)
        features[:, 2:] += defect * 0.03 * (seed == 0)
        return both_views(features)

    taught = Embeddings(
        ("good",) * 60 + ("spot",) * 12, np.concatenate([parts(0, 60, 0.002, 1), parts(1, 12, 0.002, 0)])
    )
    sums, new = measure(taught.features, taught.labels), parts(1, 50, 0.002, 2)

    def named(tuned):
        scorer = Scorer(Ensemble(Pooled(sums, taught, [], [], dict.fromkeys(sums.labels, ""), tuned=tuned), None))
        return np.mean([scorer.answer(row).top[0].label == "spot" for row in new])

    assert named(None) < 0.5 < 0.95 < named("pooling")


@pytest.mark.parametrize("classes", [2, 6])
def test_beside_a_learned_pooling_few_held_out_photos_allow_no_great_confidence(classes):
    images = clusters(range(classes), 24 // classes, noise=0.01)
    sums, probes = measure(images.features, images.labels), Embeddings(tuple(images.labels), images.features)
    pooled = Pooled(sums, probes, [], [], dict.fromkeys(sums.labels, ""), tuned="pooling")
    answer = Scorer(Ensemble(pooled, None)).answer(images.features[0])
    assert (answer.top[0].confidence, answer.confidences.sum()) == pytest.approx((25 / 26, 1))


def test_an_encoder_with_a_learned_pooling_compiles_and_gives_the_same_patches(tmp_path):
    spec = spec_named("dinov2:size=56,width=84,depth=2,patches")
    network = PatchNetwork(spec, locate_weights(spec, None))
    network.pooling = PatchPooling(384)
    encoders = Encoders(tmp_path, device="cpu", tuned=TunedFiles(tmp_path, lambda _: network.to_bytes()))
    encoder, pixels = encoders.get(replace(spec, tuned=Tuned("pooled", ""))), check_images(1, spec.input_size)
    features, patches = encoder.with_patches(pixels[0])
    expected = network(torch.from_numpy(pixels))[0].detach().numpy()
    assert (encoder.description, features.shape, patches.shape) == ("OpenVINO float", (64 + 384,), (4, 6, 384))
    assert unit(features) @ unit(expected[:448]) > 0.995
    assert unit(patches.ravel()) @ expected[448:] > 0.995
