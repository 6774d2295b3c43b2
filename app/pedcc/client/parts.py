"""Turn paths, bytes and frames into a multipart body that streams, and can be sent again."""

import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pedcc.client.folders import file_chunks, files_under, folder_as_tar, reading
from pedcc.datasets.archives import SIGNATURE_BYTES, is_archive
from pedcc.datasets.sources import may_hold_labels
from pedcc.errors import Invalid
from pedcc.frames import Frame, frame_bytes

type Source = str | os.PathLike[str] | Frame

_BOUNDARY = secrets.token_hex(16)
_SEND_AT = 2**18

HEADERS = {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}


class Part(NamedTuple):
    field: str
    name: str
    size: int  # 0 when it is not known
    chunks: Callable[[], Iterable[bytes]]


def text_part(field: str, text: str) -> Part:
    return bytes_part(field, "", text.encode(errors="surrogateescape"))


def image_part(field: str, source: Source, position: int = 0) -> Part:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        with reading(path):
            return Part(field, str(path), path.stat().st_size, partial(file_chunks, path))
    return bytes_part(field, f"image-{position}", frame_bytes(source))


def image_parts(sources: Iterable[Source]) -> Iterator[Part]:
    """A folder stands for every file under it."""
    for position, source in enumerate(sources):
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            yield from (image_part("files", path) for path in files_under(Path(source)))
        else:
            yield image_part("files", source, position)


def labelled_part(source: Source, position: int, label: str | None) -> Part:
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        return Part("archive", str(source), 0, partial(folder_as_tar, Path(source)))
    part = image_part("archive", source, position)
    if label is None and may_hold_labels(part.name):  # asked first, since a workbook is a ZIP archive too
        return part._replace(name=Path(part.name).name.lstrip("."))
    if is_archive(next(iter(part.chunks()), b"")[:SIGNATURE_BYTES]):
        return part
    if label is None:
        raise Invalid(
            f"{part.name} is not a folder, an archive or a label table. To teach single images, give a label."
        )
    return part._replace(field="files", name=Path(part.name).name.lstrip("."))


def multipart(parts: Iterable[Part], on_sent: Callable[[int], None] = lambda total: None) -> Iterator[bytes]:
    buffer, sent = bytearray(), 0
    for part in parts:
        name = part.name.replace("\\", "\\\\").replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A")
        head = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{part.field}"; filename="{name}"\r\n\r\n'
        buffer += head.encode(errors="surrogateescape")
        for chunk in part.chunks():
            buffer += chunk
            if len(buffer) >= _SEND_AT:
                yield bytes(buffer)
                on_sent(sent := sent + len(buffer))
                buffer.clear()
        buffer += b"\r\n"
    yield bytes(buffer) + f"--{_BOUNDARY}--\r\n".encode()


def bytes_part(field: str, name: str, data: bytes) -> Part:
    return Part(field, name, len(data), lambda: [data])
