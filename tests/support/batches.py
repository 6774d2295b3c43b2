"""Run the batch reader on archives in memory."""

import io
from itertools import count

from PIL import Image

from pedcc.datasets.limits import Allowance
from pedcc.datasets.pack import read_manifest
from pedcc.datasets.reader import BatchReader
from pedcc.imaging.decoder import Decoder
from tests.support.pictures import encoded

_DECODER = Decoder()
_SERIAL = count()


def distinct(*names):
    """A different tiny image under each name."""
    return {name: encoded(Image.new("RGB", (2, 2), next(_SERIAL))) for name in names}


def read(*archives, max_files=1000, max_bytes=2**32, max_file_bytes=2**24, warnings=None, **options):
    """Each archive is its bytes, or its name and bytes. `warnings` is a list to add to."""
    pack = io.BytesIO()
    reader = BatchReader(pack, _DECODER, Allowance(max_files, max_bytes, max_file_bytes), **options)
    for archive in archives:
        name, data = archive if isinstance(archive, tuple) else ("batch", archive)
        reader.add_archive(name, io.BytesIO(data), len(data))
    reader.finish()
    if warnings is not None:
        warnings += reader.warnings
    return read_manifest(pack)


def places(manifest):
    """LABEL for each training image and SPLIT:LABEL for the others, in the order of their names."""
    return [s.label if s.split == "train" else f"{s.split}:{s.label}" for s in sorted(manifest.samples)]
