import gzip
import struct
import tarfile
import zipfile
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pedcc.errors import Invalid, PedccError, TooLarge, Unsupported
from tests.support.batches import distinct, places, read
from tests.support.pictures import tarred, zipped

FILES = distinct("Päron/1.png", "牛乳/2.png")
ARCHIVES = {"zip": zipped(FILES), "stored": zipped(FILES, zipfile.ZIP_STORED)}
ARCHIVES |= {mode: tarred(FILES, mode) for mode in ("w", "w:gz", "w:bz2", "w:xz")}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_every_kind_of_archive_reads_alike(kind):
    assert places(read(ARCHIVES[kind])) == ["Päron", "牛乳"]


def with_unmarked_name(raw, extra=b""):
    info = zipfile.ZipInfo("x" * len(raw))
    info.extra = extra
    return zipped({info: FILES["Päron/1.png"]}).replace(b"x" * len(raw), raw)


def test_unmarked_names_are_utf8_or_need_their_code_page():
    assert places(read(with_unmarked_name("Pa\u0308ron/1".encode()))) == ["Päron"]
    japanese = "表示/1".encode("cp932")  # its second byte is a backslash
    for archive in (
        with_unmarked_name(japanese),
        tarred(distinct("表示/1"), format=tarfile.GNU_FORMAT, encoding="cp932"),
    ):
        with pytest.raises(Invalid, match="name_encoding"):
            read(archive)
        assert places(read(archive, name_encoding="cp932")) == ["表示"]


def test_a_unicode_path_beside_a_legacy_name_is_used():
    raw, name = "Päron/1".encode("cp437"), "Päron/1".encode()
    extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(raw)) + name
    assert places(read(with_unmarked_name(raw, extra))) == ["Päron"]


def with_directory_field(offset, value):
    data = bytearray(ARCHIVES["zip"])
    start = data.index(b"PK\x01\x02") + offset
    data[start : start + len(value)] = value
    return bytes(data)


@pytest.mark.parametrize(
    ("archive", "error", "cause"),
    [
        (with_directory_field(8, b"\x01\x08"), Invalid, "encrypted"),
        (with_directory_field(10, b"\x0c"), Invalid, "bzip2"),
        (ARCHIVES["zip"][:-30], Invalid, "cut short"),
        (ARCHIVES["w:gz"][:-5], Invalid, "cut short"),
        (ARCHIVES["w"][:2048], Invalid, "cut short"),  # exactly between two members
        (ARCHIVES["w"][:1560], Invalid, "cut short"),
        (b"", Invalid, "empty"),
        (b"Rar!\x1a\x07", Unsupported, "not a ZIP or tar"),
    ],
    ids=range(8),
)
def test_an_archive_that_cannot_be_trusted_is_refused_whole(archive, error, cause):
    with pytest.raises(error, match=cause):
        read(archive)


def test_a_member_that_lies_about_its_size_is_skipped_alone():
    manifest = read(with_directory_field(24, struct.pack("<I", 10)))
    assert places(manifest) == ["牛乳"]
    assert "damaged inside the archive" in manifest.skipped[0].reason


def test_a_link_is_never_followed():
    link = tarfile.TarInfo("A/link")
    link.type, link.linkname = tarfile.SYMTYPE, "../elsewhere"
    assert "link" in read(link.tobuf() + ARCHIVES["w"]).skipped[0].reason


def test_bombs_are_refused_from_their_headers():
    huge, long_name = tarfile.TarInfo("A/1"), tarfile.TarInfo("A/1")
    huge.size = long_name.size = 10**9
    long_name.type = tarfile.GNUTYPE_LONGNAME
    for bomb in (with_directory_field(24, struct.pack("<I", 10**9)), gzip.compress(huge.tobuf())):
        with pytest.raises(TooLarge, match="bomb"):
            read(bomb)
    with pytest.raises(TooLarge, match="header"):
        read(gzip.compress(long_name.tobuf()))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_the_limits_cover_all_archives_of_a_task(pack):
    archive = pack(FILES | {"Päron/large": bytes(20_000)})
    assert "PEDCC_MAX_IMAGE_BYTES" in read(archive, max_files=3, max_bytes=35_000, max_file_bytes=999).skipped[0].reason
    with pytest.raises(TooLarge, match="PEDCC_MAX_TASK_FILES"):
        read(archive, archive, max_files=5)
    with pytest.raises(TooLarge, match="PEDCC_MAX_TASK_BYTES"):
        read(archive, archive, max_bytes=35_000)
    with pytest.raises(TooLarge, match="PEDCC_MAX_TASK_FILES"):
        read(pack({f".litter/{number}": b"" for number in range(99)}), max_files=5)


@settings(max_examples=500)
@given(st.sampled_from(sorted(ARCHIVES)), st.data())
def test_a_damaged_archive_is_read_or_refused(kind, data):
    damaged = bytearray(ARCHIVES[kind][:5120])
    for _ in range(data.draw(st.integers(1, 3))):
        damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    try:
        outcome = len(read(bytes(damaged[: data.draw(st.none() | st.integers(0, len(damaged)))])).samples)
    except PedccError as error:
        outcome = error.status
    assert outcome in (0, 1, 2, 413, 415, 422)


def test_the_sample_archives_all_give_the_same_classes(sample_inputs):
    expected = sorted(["Banana", "Päron", "牛乳"] * 3)
    archives = list((sample_inputs / "archives").glob("*.zip"))
    assert len(archives) >= 7
    for path in archives:
        assert sorted(s.label for s in read(path.read_bytes()).samples if s.split == "train") == expected, path.name
    assert sorted(places(read((sample_inputs / "ambiguous/nested.zip").read_bytes(), labels_from="top"))) == expected
