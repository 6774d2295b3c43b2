"""Turn what was uploaded into a pack of labelled images, and account for every file left out."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Iterable
from typing import IO, NamedTuple

from pedcc.errors import Invalid, PedccError, Unsupported, some
from pedcc.ml.batches.archives import archive_members, is_archive
from pedcc.ml.batches.layout import LabelsFrom, Place, folder_of, places_from_folders, places_from_table
from pedcc.ml.batches.limits import Allowance, check_file_size
from pedcc.ml.batches.members import Member
from pedcc.ml.batches.pack import Manifest, Sample, Skip, write_manifest
from pedcc.ml.batches.tables import is_table, read_tables
from pedcc.ml.images import Decoder
from pedcc.names import is_litter


class _Image(NamedTuple):
    name: str
    offset: int
    size: int
    digest: bytes


class BatchReader:
    """Add each archive, and the loose files together, then finish. Each is laid out on its own."""

    def __init__(
        self,
        pack: IO[bytes],
        decoder: Decoder,
        allowance: Allowance,
        *,
        label: str | None = None,
        labels_from: LabelsFrom | None = None,
        name_encoding: str = "utf-8",
    ) -> None:
        self._pack = pack
        self._decoder = decoder
        self._allowance = allowance
        self._label = label
        self._labels_from = labels_from
        self._name_encoding = name_encoding
        self._manifest = Manifest()
        self._copies: defaultdict[bytes, list[Sample]] = defaultdict(list)

    def add_archive(self, name: str, file: IO[bytes], size: int) -> None:
        try:
            self.add_files(archive_members(file, size, self._name_encoding, self._allowance))
        except PedccError as error:
            raise type(error)(f"{name}: {error}") from None

    def add_files(self, members: Iterable[Member]) -> None:
        images: list[_Image] = []
        skipped: list[Skip] = []
        tables: dict[str, bytes] = {}
        for member in members:
            if is_litter(member.name):
                continue
            self._allowance.check_files(1)
            self._allowance.files += 1
            if is_table(member.name) and not (self._label or self._labels_from):
                check_file_size(sum(map(len, tables.values())) + member.size, self._allowance.max_file_bytes)
                tables[member.name] = member.read()
                continue
            try:
                check_file_size(member.size, self._allowance.max_file_bytes)
                data = self._image_bytes(member)
            except PedccError as error:
                skipped.append(Skip(member.name, str(error)))
            else:
                images.append(_Image(member.name, self._pack.tell(), len(data), hashlib.sha256(data).digest()))
                self._pack.write(data)

        names = [image.name for image in images]
        places = self._by_table(names, skipped, tables) if tables else self._by_folder(names, skipped)
        for image, place in zip(images, places, strict=True):
            self._manifest.offered.add(place.label)
            self._copies[image.digest].append(Sample(image.name, *place, image.offset, image.size))
        self._manifest.skipped += skipped

    def finish(self) -> Manifest:
        if not self._allowance.files:
            raise Invalid("The upload holds no files, apart from any hidden or system ones.")
        for copies in self._copies.values():
            self._keep_one(copies)
        write_manifest(self._pack, self._manifest)
        return self._manifest

    def fingerprint(self, options: str) -> str:
        """The same for the same files under the same names and labels, in any order."""
        digest = hashlib.sha256(options.encode())
        for content in sorted(self._copies):
            digest.update(content + ascii(sorted(sample[:3] for sample in self._copies[content])).encode())
        return digest.hexdigest()

    def _image_bytes(self, member: Member) -> bytes:
        data = member.read()
        try:
            self._decoder.check(io.BytesIO(data))
        except Unsupported:
            if is_archive(data):
                raise Unsupported("The file is an archive, not an image. Send it by itself as `archive`.") from None
            raise
        return data

    def _by_table(self, names: list[str], skipped: list[Skip], tables: dict[str, bytes]) -> Iterable[Place]:
        rows = read_tables(tables)
        present = {*names, *(skip.name for skip in skipped)}
        skipped += [
            Skip(name, "The label table lists it, but it was not sent.") for name in rows if name not in present
        ]
        self._manifest.offered.update(row.label for row in rows.values() if row.label)
        return map(places_from_table(names, rows).__getitem__, names)

    def _by_folder(self, names: list[str], skipped: list[Skip]) -> Iterable[Place]:
        places = places_from_folders({folder_of(name): name for name in names}, self._labels_from, self._label)
        if self._label:
            self._manifest.offered.add(self._label)
        else:
            # A folder with no usable image is a class all the same, unless it wraps other classes.
            wrappers = {folder[:depth] for folder in places for depth in range(len(folder) + 1)}
            barren = {folder_of(skip.name) for skip in skipped} - wrappers - {()}
            labels = {place.label for place in places.values()}
            self._manifest.offered.update(folder[-1].strip() for folder in barren if labels.isdisjoint(folder))
        return (places[folder_of(name)] for name in names)

    def _keep_one(self, copies: list[Sample]) -> None:
        """A held-out copy of a training image would flatter the score, and never overrules its label."""
        training = [sample for sample in copies if sample.split == "train"]
        rivals = sorted({sample.label for sample in training or copies})
        kept = (training or copies)[0] if len(rivals) == 1 else None
        for sample in copies:
            if sample is kept:
                self._manifest.samples.append(sample)
            elif kept and sample.label == kept.label:
                self._manifest.skipped.append(Skip(sample.name, f"It is an exact duplicate of {kept.name!r}."))
            else:
                labels = some([sample.label, *rivals])
                self._manifest.skipped.append(Skip(sample.name, f"The same image is under several labels: {labels}."))
