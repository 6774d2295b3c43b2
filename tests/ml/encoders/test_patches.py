from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pedcc.ml.encoders.patches import Patchifier
from pedcc.ml.encoders.spec import BALANCED
from pedcc.ml.encoders.views import GLANCE, VIEWS, WHOLE


@given(st.sampled_from([(16, 16), (16, 32), (16, 100), (14, 70), (8, 64), (16, 224)]), st.integers(0, 99))
def test_each_view_holds_distinct_patches_of_the_image_with_their_positions(sides, seed):
    patch, size = sides
    patchifier = Patchifier(replace(BALANCED, architecture=f"vit_small_patch{patch}_224", size=size))
    image = np.random.default_rng(seed).integers(0, 256, (size, size, 3), dtype=np.uint8)
    counts = [len(patchifier.cut(np.zeros_like(image), view).positions) for view in VIEWS]
    assert counts[WHOLE] == (size // patch) ** 2
    for view in VIEWS:
        patches = patchifier.cut(image, view)
        assert len(set(patches.positions)) == len(patches.pixels) == counts[view] > 0
        for pixels, position in zip(*patches, strict=True):
            top, left = (patch * at for at in divmod(position, size // patch))
            assert np.array_equal(pixels, image[top : top + patch, left : left + patch].ravel())


@given(st.integers(0, 200), st.integers(0, 200))
def test_a_glance_takes_in_a_small_object_wherever_it_lies(top, left):
    image = np.random.default_rng(0).integers(100, 140, (224, 224, 3), dtype=np.uint8)
    image[top : top + 24, left : left + 24] = (200, 40, 40)
    patches = Patchifier(BALANCED).cut(image, GLANCE)
    assert len(patches.positions) == 79
    assert np.sum(patches.pixels.reshape(-1, 3)[:, 0] == 200) > 24 * 24 / 3
