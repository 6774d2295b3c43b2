import io
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from pedcc.errors import Invalid, PedccError, TooLarge, Unsupported
from pedcc.imaging import opening
from pedcc.imaging.decoder import Decoder
from tests.support.pictures import drawing, encoded

DECODER = Decoder()
PICTURE = drawing("triangle").resize((96, 64)).rotate(20, fillcolor="navy")
GREY = np.asarray(PICTURE.convert("L"))


def decode(data, size=32):
    return DECODER.decode(io.BytesIO(data), size).astype(int)


def gap(data, reference=PICTURE):
    return np.abs(decode(data) - decode(reference if isinstance(reference, bytes) else encoded(reference))).mean()


FORMS = {
    "progressive": encoded(PICTURE, "JPEG", progressive=True, quality=95),
    "cmyk": encoded(PICTURE.convert("CMYK"), "JPEG", quality=95),
    "two frames": encoded(PICTURE, "MPO", save_all=True, append_images=[drawing("disc")], quality=95),
    "trailing data": encoded(PICTURE, "JPEG", quality=95) + b"a motion photo's video" * 99,
    "broken exif": encoded(PICTURE, "JPEG", quality=95, exif=b"Exif\0\0not a TIFF header"),
    "broken profile": encoded(PICTURE, icc_profile=b"not a profile"),
    "palette": encoded(PICTURE.quantize()),
    "animated gif": encoded(PICTURE, "GIF", save_all=True, append_images=[drawing("disc").resize(PICTURE.size)]),
    "lab": encoded(PICTURE.convert("LAB"), "TIFF"),
    "lzw tiff": encoded(PICTURE, "TIFF", compression="tiff_lzw"),
    **{name: encoded(PICTURE, name) for name in ("PNG", "WEBP", "AVIF", "TIFF", "BMP", "PPM")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_decodes_alike(form):
    assert gap(FORMS[form]) < 5


@pytest.mark.parametrize(
    ("pixels", "format"),
    [
        (GREY.astype("<u2") * 257, "PNG"),
        (GREY.astype("<u2") * 257, "TIFF"),
        ((GREY.astype("<u2") * 257).astype(">u2"), "TIFF"),
        (GREY.astype("<i4") * 257, "TIFF"),
        (GREY.astype("<f4") / 255, "TIFF"),
    ],
)
def test_deep_pixels_are_scaled_and_not_clipped(pixels, format):
    assert gap(encoded(Image.fromarray(pixels), format), PICTURE.convert("L")) == 0


@pytest.mark.parametrize(("scale", "cause"), [(1, "0 to 1, or set .* pixel_range"), (np.nan, "NaN")])
def test_float_pixels_outside_zero_to_one_are_refused_without_a_range(scale, cause):
    with pytest.raises(Invalid, match=cause):
        decode(encoded(Image.fromarray(GREY.astype("<f4") * np.float32(scale)), "TIFF"))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(format, orientation):
    tagged = PICTURE.copy()
    tagged.getexif()[0x0112] = orientation
    assert gap(encoded(PICTURE, format, exif=tagged.getexif()), ImageOps.exif_transpose(tagged)) < 5


@pytest.mark.parametrize(
    "data",
    [
        encoded(Image.new("RGBA", (9, 9), (200, 0, 0, 0))),
        encoded(Image.new("LA", (9, 9), (0, 0))),
        encoded(Image.new("RGB", (9, 9), (1, 2, 3)), transparency=(1, 2, 3)),
        encoded(Image.new("I;16", (9, 9), 300), transparency=300),
        encoded(Image.new("P", (9, 9)), "GIF", transparency=0),
        encoded(Image.new("RGBA", (9, 9), (200, 0, 0, 0)), "WEBP"),
    ],
    ids=["rgba", "la", "colour key", "16-bit key", "gif", "webp"],
)
def test_what_is_transparent_is_white(data):
    assert (decode(data) == 255).all()


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_for_blue = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    swapped = Image.merge("RGB", PICTURE.split()[::-1])
    assert gap(encoded(swapped, icc_profile=red_for_blue)) < 1 < 20 < gap(encoded(swapped))


@pytest.mark.parametrize(("size", "format"), [((1, 1), "PNG"), ((60_000, 2), "PNG"), ((8200, 6150), "JPEG")])
def test_tiny_wide_and_huge_images_decode(size, format):
    assert np.abs(decode(encoded(Image.new("RGB", size, (10, 120, 240)), format), 224) - (10, 120, 240)).max() < 4


def claiming(width, height):
    data = encoded(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (b"", Invalid, "empty"),
        (b"<html>404</html>", Unsupported, "not an image"),
        (b"Python notes", Unsupported, "not an image"),
        (FORMS["PPM"][:-9], Invalid, "cut short"),
        (FORMS["lzw tiff"][:999], Invalid, "cut short"),
        (encoded(PICTURE, "EPS"), Unsupported, "not an image"),
        (FORMS["cmyk"][:-400], Invalid, "cut short"),
        (FORMS["cmyk"][:40], Invalid, "cut short"),
        (FORMS["PNG"][:999], Invalid, "cut short"),
        (claiming(11_000, 11_000), TooLarge, "too many pixels"),
        (claiming(900_000, 900_000), TooLarge, "too many pixels"),
    ],
    ids=range(11),
)
def test_a_refusal_says_why(data, error, cause):
    with pytest.raises(error, match=cause):
        decode(data)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=400)
@given(st.sampled_from(sorted(FORMS)), st.dictionaries(st.integers(0, 400), st.integers(0, 255), max_size=5), st.data())
def test_a_damaged_file_gives_pixels_or_a_refusal(form, changes, data):
    damaged = bytearray(FORMS[form])
    for position, value in changes.items():
        damaged[position] = value
    cut = data.draw(st.none() | st.integers(0, len(damaged)))
    try:
        outcome = Decoder(1_000_000).decode(io.BytesIO(damaged[:cut]), 8).shape
    except PedccError as error:
        outcome = error.status
    assert outcome in ((8, 8, 3), 413, 415, 422)


def test_threads_together_hold_no_more_pixels_than_one_image_may_have(monkeypatch):
    decoder, inside, most = Decoder(2 * 96 * 64), [], []

    def watched(image, flatten=opening.flatten):
        inside.append(1)
        threading.Event().wait(0.01)
        most.append(len(inside))
        inside.pop()
        return flatten(image)

    monkeypatch.setattr(opening, "flatten", watched)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: decoder.decode(io.BytesIO(FORMS["PNG"]), 8), range(24)))
    assert max(most) <= 2


def test_the_sample_images_match_their_references(sample_inputs):
    files = {path.name: path.read_bytes() for path in (sample_inputs / "images").iterdir()}
    references = {"one-channel": "grey", "16-bit": "grey", "grey": "grey", "transparent": "cutout", "cutout": "cutout"}
    assert "phone.HEIC" in files
    for name, data in files.items():
        assert gap(data, files[references.get(name.split(".")[0], "colour") + ".png"]) < (
            4 if data[:2] == b"\xff\xd8" else 2
        ), name


def test_the_public_suites_decode_upright(sample_inputs):
    portraits = [path.read_bytes() for path in sorted((sample_inputs / "public/exif").glob("*.jpg"))]
    assert [gap(data, portraits[0]) < 3 for data in portraits] == [True] * 8
    assert {decode(path.read_bytes()).shape for path in (sample_inputs / "public/pngsuite").glob("*.png")} == {
        (32, 32, 3)
    }


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": 0}], ids=str
)
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(options):
    whole = encoded(PICTURE, "JPEG", quality=90, **options)
    assert gap(whole[:-2], whole) == gap(whole[:-1], whole) == 0
    markers = [at for at in range(len(whole) - 2) if whole[at] == 0xFF and whole[at + 1]]
    for cut in [*markers[2:], *range(20, len(whole) - 12, 37)]:
        with pytest.raises(Invalid, match="cut short"):
            decode(whole[:cut])


@pytest.mark.parametrize("size", [32, 224])
@pytest.mark.parametrize("form", FORMS)
def test_a_thumbnail_leaves_the_pixels_as_they_are(form, size):
    pixels, thumbnail = DECODER.decode_with_thumbnail(io.BytesIO(FORMS[form]), size, None)
    assert (pixels == decode(FORMS[form], size)).all()
    assert gap(thumbnail) < 8


@pytest.mark.parametrize(("stored", "shown"), [((96, 64), (64, 96)), ((900, 600), (128, 192)), ((900, 2), (1, 192))])
def test_a_thumbnail_is_upright_in_proportion_and_bare(stored, shown):
    tagged = PICTURE.resize(stored)
    tagged.getexif()[0x0112] = 6
    data = encoded(tagged, "JPEG", exif=tagged.getexif(), comment=b"private", xmp=b"private", quality=95)
    thumbnail = DECODER.decode_with_thumbnail(io.BytesIO(data), 224, None)[1]
    image = Image.open(io.BytesIO(thumbnail))
    assert (image.format, image.size, dict(image.getexif())) == ("JPEG", shown, {})
    assert b"private" not in thumbnail
    assert gap(thumbnail, ImageOps.exif_transpose(tagged).resize(shown)) < 8
