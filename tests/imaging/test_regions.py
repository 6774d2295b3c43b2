import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from pedcc.imaging.decoder import Decoder
from tests.support.pictures import encoded

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 60, 3), dtype=np.uint8))
SPAN = st.lists(st.integers(0, 20), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.integers(1, 8), SPAN, SPAN)
def test_a_region_is_cut_from_the_image_as_it_is_viewed(orientation, across, down):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO(encoded(NOISE, exif=exif))
    viewed = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    (top, bottom), (left, right) = np.array([down, across]) * np.array(viewed.shape[:2])[:, None] // 20
    region = np.array([across[0], down[0], across[1] - across[0], down[1] - down[0]]) / 20
    found = Decoder().decode(file, (int(bottom - top), int(right - left)), None, tuple(region))
    assert np.array_equal(found, viewed[top:bottom, left:right])


def test_a_small_region_of_a_large_jpeg_keeps_its_detail():
    stripes = Image.fromarray(np.tile(np.array([0, 0, 255, 255], np.uint8), (1792, 448)))
    found = Decoder().decode(io.BytesIO(encoded(stripes, "JPEG", quality=95)), 224, None, (0.5, 0.5, 0.125, 0.125))
    assert found.std() == pytest.approx(127, abs=3)


def test_a_region_of_a_tiny_image_has_a_pixel():
    file = io.BytesIO(encoded(Image.new("RGB", (2, 2), "red")))
    assert Decoder().decode(file, 4, None, (0.999, 0.999, 0.001, 0.001))[0, 0].tolist() == [255, 0, 0]
