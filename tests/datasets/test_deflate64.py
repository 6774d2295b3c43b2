import io
import struct
import tracemalloc
import zipfile
import zlib

import inflate64
import pytest

from tests.support.batches import distinct, places, read

(IMAGE,) = distinct("image").values()


def deflate64_zip(data, size=None, checksum=None):
    deflater = inflate64.Deflater()
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("A/1.png", deflater.deflate(data) + deflater.flush())
    packed = bytearray(file.getvalue())
    entry = packed.rindex(b"PK\x01\x02")
    struct.pack_into("<H", packed, entry + 10, 9)
    struct.pack_into("<I", packed, entry + 16, checksum or zlib.crc32(data))
    struct.pack_into("<I", packed, entry + 24, size or len(data))
    return bytes(packed)


def test_deflate64_is_read():
    manifest = read(deflate64_zip(IMAGE + bytes(range(256)) * 400))
    assert (places(manifest), manifest.samples[0].size) == (["A"], len(IMAGE) + 102_400)


@pytest.mark.parametrize("lie", [{"checksum": 1}, {"size": 10}, {"size": 9999}])
def test_a_damaged_member_is_skipped(lie):
    assert "damaged inside the archive" in read(deflate64_zip(IMAGE, **lie)).skipped[0].reason


def test_a_member_is_not_unpacked_far_past_its_declared_size():
    archive = deflate64_zip(bytes(100 * 2**20), size=100)
    tracemalloc.start()
    try:
        manifest = read(archive)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert not manifest.samples
    assert peak < 64 * 2**20
