"""Turn what was uploaded into a pack of labelled images, and account for every file left out."""

import hashlib
import io
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import IO, NamedTuple

from pedcc.datasets.annotations import is_workbook
from pedcc.datasets.archives import SIGNATURE_BYTES, archive_members, is_archive
from pedcc.datasets.labelling import label_images
from pedcc.datasets.layout import LabelsFrom
from pedcc.datasets.limits import Allowance, check_file_size
from pedcc.datasets.members import Member
from pedcc.datasets.pack import Manifest, Sample, Skip, write_manifest
from pedcc.datasets.references import digest_of, referenced
from pedcc.datasets.sources import TEXT_ENDINGS, File, Source, may_hold_labels
from pedcc.datasets.vocabulary import ending_of, is_about_labels
from pedcc.errors import Invalid, PedccError, Unsupported, some
from pedcc.imaging.decoder import Decoder
from pedcc.names import is_litter, tidy_name


class _Image(NamedTuple):
    file: File
    offset: int
    size: int
    digest: bytes


class BatchReader:
    """Add each archive, and the loose files together, then finish. Labels are decided at the end."""

    def __init__(
        self,
        pack: IO[bytes],
        decoder: Decoder,
        allowance: Allowance,
        *,
        label: str | None = None,
        labels_from: LabelsFrom | None = None,
        name_encoding: str = "utf-8",
        references: bool = False,
    ) -> None:
        """With `references`, those pass for images, and the pack holds them as they are."""
        self._references = references
        self._pack = pack
        self._decoder = decoder
        self._allowance = allowance
        self._label = label
        self._labels_from = labels_from
        self._name_encoding = name_encoding
        self.warnings: list[str] = []  # set by `finish`; a pack does not hold them
        self._sources: list[Source] = []
        self._images: list[_Image] = []
        self._unusable: list[tuple[File, str]] = []
        self._text_bytes: Counter[tuple[str, bool]] = Counter()
        self._manifest = Manifest()
        self._copies: defaultdict[bytes, list[Sample]] = defaultdict(list)

    def add_archive(self, name: str, file: IO[bytes], size: int) -> None:
        start = file.read(SIGNATURE_BYTES)
        file.seek(0)
        source = Source(tidy_name(name))
        try:
            if may_hold_labels(name) and (is_workbook(name) or not is_archive(start)):  # a table beside the archives
                self._add(Source(""), [Member(source.name, size, file.read)])
            else:
                self._add(source, archive_members(file, size, self._name_encoding, self._allowance))
        except PedccError as error:
            raise type(error)(f"{name}: {error}") from None

    def add_files(self, members: Iterable[Member]) -> None:
        self._add(Source(""), members)

    def finish(self) -> Manifest:
        if not self._allowance.files:
            raise Invalid("The upload holds no files, apart from any hidden or system ones.")
        labelling = label_images(self._sources, self._label, self._labels_from)
        self.warnings = labelling.warnings
        self._manifest.offered = labelling.offered
        self._manifest.skipped = [Skip(file.name, why) for file, why in self._unusable if file not in labelling.tables]
        self._manifest.skipped += labelling.skipped
        for image in self._images:
            if place := labelling.places.get(image.file):
                self._copies[image.digest].append(Sample(image.file.name, *place, image.offset, image.size))
        for copies in self._copies.values():
            self._keep_one(copies)
        self._manifest.roots = sorted({source.root for source in self._sources if source.images})
        write_manifest(self._pack, self._manifest)
        return self._manifest

    def digests(self) -> dict[Sample, str]:
        """Once finished."""
        return {sample: digest.hex() for digest, copies in self._copies.items() for sample in copies}

    def fingerprint(self, options: str) -> str:
        """The same for the same files under the same names and labels, in any order."""
        digest = hashlib.sha256(options.encode())
        for content in sorted(self._copies):
            digest.update(content + ascii(sorted(sample[:3] for sample in self._copies[content])).encode())
        return digest.hexdigest()

    def _add(self, source: Source, members: Iterable[Member]) -> None:
        self._sources.append(source)
        for member in members:
            if is_litter(member.name):
                continue
            self._allowance.check_files(1)
            self._allowance.files += 1
            try:
                check_file_size(member.size, self._allowance.max_file_bytes)
                self._store(File(source, member.name), member.read())
            except PedccError as error:
                source.others.append(member.name)
                self._unusable.append((File(source, member.name), str(error)))

    def _store(self, file: File, data: bytes) -> None:
        try:
            if not (self._references and referenced(data)):
                self._decoder.check(io.BytesIO(data))
        except PedccError as error:
            self._keep_text(file, data)
            if isinstance(error, Unsupported) and is_archive(data) and not is_workbook(file.name):
                raise Unsupported("The file is an archive, not an image. Send it by itself as `archive`.") from None
            raise
        file.source.images.append(file.name)
        self._images.append(_Image(file, self._pack.tell(), len(data), bytes.fromhex(digest_of(data))))
        self._pack.write(data)

    def _keep_text(self, file: File, data: bytes) -> None:
        """Each kind has room of its own in memory, so that sidecars cannot crowd out a table."""
        kind = (ending_of(file.name), is_about_labels(file.name))
        if kind[0] in TEXT_ENDINGS and self._text_bytes[kind] + len(data) <= self._allowance.max_file_bytes:
            self._text_bytes[kind] += len(data)
            file.source.texts[file.name] = data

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
