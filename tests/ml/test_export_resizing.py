import io

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pedcc.imaging.decoder import Decoder
from pedcc.ml.export.resizing import squeezed
from tests.support.pictures import encoded

SPAN = st.lists(st.integers(0, 16), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.integers(1, 140), st.integers(1, 140), SPAN, SPAN)
def test_an_export_cuts_and_squeezes_an_image_as_the_service_does(height, width, across, down):
    pixels = np.random.default_rng(0).integers(60, 200, (height, width, 3), dtype=np.uint8)
    region = np.array([across[0], down[0], across[1] - across[0], down[1] - down[0]]) / 16
    expected = Decoder().decode(io.BytesIO(encoded(Image.fromarray(pixels))), (28, 42), None, tuple(region))
    found = squeezed(torch.from_numpy(pixels), torch.tensor(region).float(), (28, 42)).permute(1, 2, 0)
    assert np.abs(found.numpy() - expected).max() <= 2  # a value halfway between two levels, in both passes


def test_an_export_rounds_as_the_service_does():
    pixels = np.random.default_rng(0).integers(0, 256, (301, 299, 3), dtype=np.uint8)
    expected = Decoder().decode(io.BytesIO(encoded(Image.fromarray(pixels))), 336)
    found = squeezed(torch.from_numpy(pixels), torch.tensor([0.0, 0, 1, 1]), (336, 336)).permute(1, 2, 0)
    assert np.mean(found.numpy() == expected) > 0.99
