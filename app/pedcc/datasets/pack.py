"""A pack holds a batch between upload and training: the images end to end, then a manifest."""

import json
import os
import struct
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from pedcc.datasets.vocabulary import Split
from pedcc.errors import Damaged

_MARK = b"pedcc-pack-2"
_READ = (b"pedcc-pack-1", _MARK)  # the first has no roots and no references
_FOOTER = struct.Struct(f"<Q{len(_MARK)}s")  # where the manifest starts, and the format


class Sample(NamedTuple):
    name: str
    label: str
    split: Split
    offset: int
    size: int


class Skip(NamedTuple):
    name: str
    reason: str


@dataclass
class Manifest:
    samples: list[Sample] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    offered: set[str] = field(default_factory=set)  # every label sent, with usable images or not
    roots: list[str] = field(default_factory=list)  # for each source, the folder that holds all of it, as "a/" or ""

    def to_score(self) -> list[Sample]:
        """For an evaluation: everything, or of a batch with split folders only what is held out."""
        return [sample for sample in self.samples if sample.split != "train"] or self.samples


def write_manifest(pack: IO[bytes], manifest: Manifest) -> None:
    start = pack.tell()
    pack.write(json.dumps([len(manifest.samples), sorted(manifest.offered), *manifest.roots]).encode() + b"\n")
    for rows in (manifest.samples, manifest.skipped):
        pack.writelines(json.dumps(row).encode() + b"\n" for row in rows)
    pack.write(_FOOTER.pack(start, _MARK))


def read_manifest(pack: IO[bytes]) -> Manifest:
    try:
        end = pack.seek(-_FOOTER.size, os.SEEK_END)
        start, mark = _FOOTER.unpack(pack.read())
        if mark not in _READ:
            raise ValueError("it does not end as a pack does")
        pack.seek(start)
        (count, offered, *roots), *rows = map(json.loads, pack.read(end - start).splitlines())
        samples, skipped = [Sample(*row) for row in rows[:count]], [Skip(*row) for row in rows[count:]]
        return Manifest(samples, skipped, set(offered), roots)
    except (OSError, ValueError, TypeError, struct.error) as error:
        raise Damaged(f"The stored upload is damaged: {error}. Send the images again.") from error
