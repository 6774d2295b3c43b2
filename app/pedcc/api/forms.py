"""Stream multipart/form-data into a spool, however many files it holds."""

import base64
import re
from collections import defaultdict
from collections.abc import Collection
from functools import partial
from urllib.parse import unquote_to_bytes

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from pedcc.api.bodies import JSON_LIMIT, Limit, feed_body
from pedcc.api.spool import Spool
from pedcc.datasets.members import SentFile
from pedcc.errors import Invalid, Malformed, TooLarge, Unsupported

_FRAMING = 512  # bytes of boundary and headers allowed for each file, beyond the limit on content
_EXTENDED_NAME = re.compile(rb""";\s*filename\*=utf-8'[\w-]*'([^;\s"]+)\s*(?:;|$)""", re.IGNORECASE)  # .NET
_ENCODED_WORD = re.compile(rb"=\?utf-8\?B\?((?:[A-Z0-9+/]{4})*(?:[A-Z0-9+/]{2}==|[A-Z0-9+/]{3}=)?)\?=", re.IGNORECASE)
# aiohttp escapes all but these characters. A name with a real slash or space in it was not written that way.
_PERCENT_ENCODED = re.compile(rb"(?:[\w.~-]|%[0-9A-F]{2})+")
_TELLING_ESCAPE = re.compile(rb"%(2F|5C|20|[C-F][0-9A-F]%[89AB])")


class Form:
    def __init__(self, spool: Spool, fields: Collection[str], most_files: Limit) -> None:
        self._spool = spool
        self._fields = fields
        self._most_files = most_files
        self._parts: defaultdict[str, list[SentFile]] = defaultdict(list)
        self._count = 0
        self._header_name, self._header_value, self._disposition = b"", b"", b""
        self._field, self._filename, self._start = "", b"", 0
        self._complete = False

    def files(self, field: str) -> list[SentFile]:
        return self._parts[field]

    def value(self, field: str) -> bytes | None:
        parts = self._parts[field]
        if len(parts) > 1:
            raise Invalid(f"`{field}` was sent {len(parts)} times; send it once.")
        if parts and parts[0].size > JSON_LIMIT.most:
            raise TooLarge(f"`{field}` is larger than {JSON_LIMIT.most:,} bytes.")
        return parts[0].open().read() if parts else None

    async def read(self, request: Request, most_bytes: Limit) -> None:
        if not is_multipart(request):
            raise Unsupported("Send the files as multipart/form-data.")
        boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
        if not boundary:
            raise Malformed("The Content-Type names no multipart boundary. Let the HTTP library set that header.")
        try:
            parser = self._parser(boundary)

            def consume(data: bytes) -> None:
                parser.write(data)
                self._spool.settle()

            framing = min(_FRAMING * self._most_files.most, most_bytes.most // 100) + 8 * _FRAMING
            await feed_body(request, most_bytes._replace(most=most_bytes.most + framing), consume)
        except FormParserError as error:
            raise Malformed(f"The multipart body is malformed: {error}.") from None
        if not self._complete:
            raise Malformed("The upload was cut short: the multipart body has no closing boundary.")

    def _parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_name,
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_content_start,
                "on_part_data": lambda data, start, end: self._spool.write(memoryview(data)[start:end]),
                "on_part_end": self._on_content_end,
                "on_end": self._on_end,
            },
        )

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = self._header_value = b""

    def _on_content_start(self) -> None:
        parameters = parse_options_header(self._disposition)[1]
        self._filename = _file_name(self._disposition, parameters.get(b"filename", b""))
        self._disposition = b""
        self._field = parameters.get(b"name", b"").decode(errors="replace")
        if self._field not in self._fields:
            raise Invalid(f"There is no part named {self._field!r} here. Use {' or '.join(map(repr, self._fields))}.")
        self._count += 1
        if self._count > self._most_files.most + len(self._fields) - 1:
            raise TooLarge(f"The request holds more than {self._most_files.most:,} files ({self._most_files.setting}).")
        self._start = self._spool.size

    def _on_content_end(self) -> None:
        size = self._spool.size - self._start
        if size or self._filename:  # a form sends an empty part for each input left blank
            name = self._filename or self._field.encode()
            self._parts[self._field].append(SentFile(name, size, partial(self._spool.open, self._start, size)))

    def _on_end(self) -> None:
        self._complete = True


def _file_name(disposition: bytes, plain: bytes) -> bytes:
    """The name as the sender had it, whichever way its HTTP library wrote it."""
    if extended := _EXTENDED_NAME.search(disposition):
        return unquote_to_bytes(extended[1])
    if word := _ENCODED_WORD.fullmatch(plain):
        return base64.b64decode(word[1])
    if _PERCENT_ENCODED.fullmatch(plain) and _TELLING_ESCAPE.search(plain):
        return unquote_to_bytes(plain)
    # Browsers, curl and httpx write only these three characters of a name with percent signs.
    return plain.replace(b"%22", b'"').replace(b"%0D", b"\r").replace(b"%0A", b"\n")


def is_multipart(request: Request) -> bool:
    return parse_options_header(request.headers.get("content-type"))[0] == b"multipart/form-data"
