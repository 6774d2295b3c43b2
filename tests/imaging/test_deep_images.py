import io
import tempfile

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from pedcc.errors import Invalid, PedccError, TooLarge, Unsupported
from pedcc.imaging.decoder import Decoder
from pedcc.imaging.pixel_range import Extent, choose_pixel_range
from tests.support.deep_files import netpbm, png, tiff
from tests.support.pictures import drawing, encoded

DECODER = Decoder()
PICTURE = drawing("triangle").resize((96, 64)).rotate(20, fillcolor="navy")
RGB = np.asarray(PICTURE)
GREY = np.asarray(ImageOps.autocontrast(PICTURE.convert("L")))


def decode(data, pixel_range=None):
    return DECODER.decode(io.BytesIO(data), 32, pixel_range).astype(int)


def gap(data, pixel_range, reference):
    return np.abs(decode(data, pixel_range) - decode(encoded(Image.fromarray(reference)))).max()


def chosen(*files):
    return choose_pixel_range([DECODER.extent(io.BytesIO(data)) for data in files])


def stored(pixels, black, white, dtype="u2"):
    values = black + pixels / 255 * (white - black)
    return (values if np.dtype(dtype).kind == "f" else values.round()).astype(dtype)


def planes(values, **options):
    return tiff(np.moveaxis(values, -1, 0), planarconfig="separate", **options) if values.ndim == 3 else tiff(values)


WRITERS = {
    "png": (png, "u2", (0, 4095)),
    "full png": (png, "u2", (0, 65535)),
    "netpbm": (lambda values: netpbm(values, 1023), "u2", (0, 1023)),
    "plain netpbm": (lambda values: netpbm(values, 4095, plain=True), "u2", (0, 4095)),
    "wide netpbm": (lambda values: netpbm(values, 65535), "u2", (0, 16383)),
    "lzw": (lambda values: tiff(values, compression="lzw", predictor=True), "u2", (0, 4095)),
    "tiles": (lambda values: tiff(values, tile=(48, 32), compression="zstd", bigtiff=True), "u2", (0, 1023)),
    "planes": (planes, "u2", (0, 65535)),
    "signed": (tiff, "i2", (-32768, 32767)),
    "int32": (tiff, "i4", (0, 4095)),
    "uint32": (tiff, "u4", (0, 2**32 - 1)),
    "float16": (tiff, "f2", (0, 1)),
    "big-endian float": (lambda values: tiff(values, byteorder=">", compression="zlib"), "f4", (0, 1)),
    "float predictor": (lambda values: tiff(values, compression="zlib", predictor=True), "f4", (0, 255)),
    "float64": (tiff, "f8", (0, 1)),
}


def written(form, pixels):
    write, dtype, pixel_range = WRITERS[form]
    return write(stored(pixels, *pixel_range, dtype))


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("form", WRITERS)
def test_a_usual_range_is_found_and_gives_the_picture_back(form, pixels):
    data = written(form, pixels)
    assert DECODER.check(io.BytesIO(data))
    assert chosen(data) == WRITERS[form][2]
    assert gap(data, chosen(data), pixels) == 0


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
@pytest.mark.parametrize("form", ["full png", "netpbm", "plain netpbm", "planes", "big-endian float", "float64"])
def test_without_a_range_the_format_gives_it(form, pixels):
    assert gap(written(form, pixels), None, pixels) == 0


@pytest.mark.parametrize("write", [png, tiff])
def test_without_a_range_16_bit_colour_is_its_high_byte(write):
    values = np.random.default_rng(0).integers(0, 65536, RGB.shape, dtype="u2")
    assert gap(write(values), None, (values >> 8).astype("u1")) == 0


@pytest.mark.parametrize(
    "data",
    [
        encoded(PICTURE),
        tiff(RGB),
        netpbm(RGB, 255),
        netpbm(RGB, 255, plain=True),
        tiff(RGB, photometric="minisblack", planarconfig="contig"),
    ],
    ids=["png", "tiff", "ppm", "plain ppm", "three bands"],
)
def test_no_range_applies_to_8_bits(data):
    assert (DECODER.check(io.BytesIO(data)), DECODER.extent(io.BytesIO(data))) == (False, None)
    assert gap(data, (100, 120), RGB) == 0


@pytest.mark.parametrize(
    ("cold", "warm", "dtype"), [(29315, 30815, "u2"), (20, 35, "f4"), (-10, 70, "f4"), (-900, -300, "i2")]
)
def test_a_measurement_keeps_its_contrast_and_its_level(cold, warm, dtype):
    span = warm - cold
    first, warmer = (tiff(stored(GREY, cold + rise, warm + rise, dtype)) for rise in (0, span / 5))
    before, after = decode(first, chosen(first)), decode(warmer, chosen(first))
    assert np.ptp(before) > 128
    assert np.ptp(after - before) <= 3 < 20 < (after - before).min()


@pytest.mark.parametrize(
    ("dtype", "strays"), [("u2", [0, 65535]), ("f4", [np.nan, np.inf, -np.inf, 3e38]), ("f8", [-1e300, np.nan])]
)
def test_dead_and_hot_pixels_do_not_move_the_range(dtype, strays):
    clean = stored(GREY, 29000, 31000, dtype)
    spotted = clean.copy()
    spotted[0, : len(strays)] = strays
    pixel_range = chosen(tiff(clean))
    assert chosen(tiff(spotted)) == pytest.approx(pixel_range, abs=30)
    assert (decode(tiff(spotted), pixel_range) == decode(tiff(clean), pixel_range))[2:].all()


def test_a_dead_column_and_a_stuck_cluster_do_not_move_the_range():
    values = stored(GREY, 29000, 31000)
    pixel_range = chosen(tiff(values))
    values[:, 7], values[20:26, 20:26] = 0, 65535
    assert chosen(tiff(values)) == pytest.approx(pixel_range, abs=100)


def test_small_hot_spots_keep_their_temperatures():
    frames = np.random.default_rng(0).normal(20, 0.1, (2, 128, 128)).astype("f4")
    frames[0, 50:58, 50:58], frames[1, 50:58, 50:58] = 40, 60
    warm, hot = map(tiff, frames)
    pixel_range = chosen(warm, hot)
    assert decode(warm, pixel_range).max() + 50 < decode(hot, pixel_range).max() < 255


@pytest.mark.parametrize("value", [0, 7, 65535])
def test_a_single_pixel_has_a_range(value):
    black, white = chosen(tiff(np.full((1, 1), value, "u2")))
    assert black <= value <= white != black


def test_pixels_marked_as_no_data_do_not_move_the_range():
    values = stored(GREY, 0, 1, "f4")
    values[:9] = -999.9
    assert chosen(tiff(values, extratags=[(42113, "s", 0, "-999.9")])) == (0, 1)


@pytest.mark.parametrize(("value", "grey"), [(5, 0), (-np.inf, 0), (np.nan, 0), (12, 51), (99, 255), (np.inf, 255)])
def test_values_outside_the_range_clip(value, grey):
    values = np.full((64, 64), value, "f4")
    values[0, 0] = 15
    assert (decode(tiff(values), (10, 20))[2:] == grey).all()


def test_one_overexposed_frame_among_many_does_not_move_the_range():
    assert choose_pixel_range([Extent(40, 3900, True)] * 30 + [Extent(65535, 65535, True)]) == (0, 4095)


NUMBERS = st.floats(allow_nan=False, allow_infinity=False, width=32)


@given(st.lists(st.tuples(NUMBERS, NUMBERS).map(sorted), min_size=1, max_size=9), st.booleans())
def test_a_chosen_range_is_never_empty_and_holds_the_images(pairs, whole):
    black, white = choose_pixel_range([Extent(low, high, whole) for low, high in pairs])
    assert -np.inf < black < white < np.inf
    assert np.abs((np.array(pairs) - black) / (white - black) - 0.5).max() < 0.56


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_alpha_keeps_its_own_range(pixels):
    alpha = np.zeros(GREY.shape, "u1")
    alpha[:32] = 255
    values = np.dstack([stored(pixels, 0, 4095), stored(alpha, 0, 65535)])
    layout = "rgb" if pixels is RGB else "minisblack"
    for data in png(values), tiff(values, photometric=layout, extrasamples=["unassalpha"]):
        assert chosen(data) == (0, 4095)
        assert gap(data, (0, 4095), np.dstack([pixels, alpha])) == 0


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_tiff_is_turned_upright(orientation):
    tags = [(0x0112, "H", 1, orientation)]
    turned = decode(tiff(RGB, extratags=tags))
    assert np.abs(decode(tiff(stored(RGB, 0, 4095), extratags=tags), (0, 4095)) - turned).max() <= 1


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("values", [RGB, stored(RGB, 0, 1, "f4")], ids=["8 bits", "float"])
def test_a_preview_before_the_image_is_passed_over(values, nested):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(RGB[::8, ::8], photometric="rgb", subfiletype=1, subifds=int(nested))
        writer.write(values, photometric="rgb")
    assert gap(file.getvalue(), None, RGB) == 0


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (tiff(np.dstack([GREY] * 5), photometric="minisblack", planarconfig="contig"), Unsupported, "has 5 bands"),
        (tiff(GREY.astype("c8")), Unsupported, "complex"),
        (tiff(stored(RGB, 0, 1, "f4"), compression="lerc"), Unsupported, "compression LERC"),
        (tiff(np.zeros((101, 100, 3), "f4")), TooLarge, "too many pixels: 100 × 101"),
        (tiff(np.zeros((90, 90, 3), "f8")), TooLarge, "for its depth"),
        (tiff(np.zeros((9, 9), "f8"), tile=(512, 512), compression="zlib"), TooLarge, "for its depth"),
        (png(np.zeros((101, 100, 3), "u2")), TooLarge, "too many pixels"),
        (b"P6 9000 9000 4095 ", TooLarge, "too many pixels"),
        (netpbm(stored(GREY, 0, 4095), 1023), Invalid, "above 1023"),
        *(
            (written(form, RGB)[:-400], Invalid, "cut short")
            for form in ("png", "netpbm", "plain netpbm", "lzw", "tiles", "int32")
        ),
    ],
    ids=range(15),
)
def test_a_refusal_says_why(data, error, cause):
    with pytest.raises(error, match=cause):
        Decoder(10_000).decode(io.BytesIO(data), 8, (0, 4095))


FILES = {form: written(form, RGB[::2, ::2]) for form in WRITERS}


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=400)
@given(st.sampled_from(sorted(FILES)), st.dictionaries(st.integers(0, 300), st.integers(0, 255), max_size=4))
def test_a_damaged_file_gives_pixels_or_a_refusal(form, changes):
    damaged = bytearray(FILES[form])
    for position, value in changes.items():
        damaged[position] = value
    try:
        outcome = Decoder(1_000_000).decode(io.BytesIO(damaged), 8, (0, 4095)).shape
    except PedccError as error:
        outcome = error.status
    assert outcome in ((8, 8, 3), 413, 415, 422)


@pytest.mark.parametrize("form", ["png", "netpbm", "lzw", "float64"])
@pytest.mark.parametrize("temporary", [tempfile.TemporaryFile, tempfile.SpooledTemporaryFile])
def test_one_open_file_serves_every_question(form, temporary):
    with temporary() as file:
        file.write(FILES[form])
        assert DECODER.check(file)
        pixel_range = choose_pixel_range([DECODER.extent(file)])
        assert (DECODER.decode(file, 32, pixel_range) == decode(FILES[form], pixel_range)).all()


def test_the_misread_samples_match_their_references(sample_inputs):
    def read(name):
        return (sample_inputs / "misread" / name).read_bytes()

    colour, grey = (decode(read(f"reference/{name}.png")) for name in ("clean", "clean-grey"))
    assert (decode(read("no-eoi.jpg")) == decode(read("reference/clean.jpg"))).all()
    for reference, names in [
        (colour, ["camera.ppm", "rgb12-in-16.png", "bands3-minisblack.tif", "thumbnail-first.tif"]),
        (grey, ["camera.pgm", "float-nan.tif", "mono10-in-16.tif", "mono12-in-16.png"]),
    ]:
        for name in names:
            pixel_range = chosen(read(name)) if DECODER.check(io.BytesIO(read(name))) else None
            assert np.abs(decode(read(name), pixel_range) - reference).mean() < 2, name
    floats = read("rgb-float.tif")  # smaller than the reference
    assert gap(floats, chosen(floats), (tifffile.imread(io.BytesIO(floats)) * 255).round().astype("u1")) == 0
    for name in "thermal-celsius.tif", "thermal-centikelvin.tif":
        pixels = decode(read(name), chosen(read(name)))
        assert np.corrcoef(pixels.ravel(), grey.ravel())[0, 1] > 0.999
        assert pixels.std() > 0.6 * grey.std()
