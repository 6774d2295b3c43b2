"""Read a request's body as it arrives, within a size limit and without waiting for ever."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from typing import NamedTuple

from fastapi import Request
from pydantic import BaseModel, ValidationError

from pedcc.api.spool import IN_MEMORY
from pedcc.errors import Invalid, Malformed, Stalled, TooLarge
from pedcc.schemas.common import explain


class Limit(NamedTuple):
    most: int
    setting: str


JSON_LIMIT = Limit(IN_MEMORY, "the most for JSON")
_LEAST_RATE = 500  # bytes a second. A slower sender would hold its connection for ever


async def feed_body(request: Request, limit: Limit, consume: Callable[[bytes], None]) -> None:
    """A small body is consumed in place. A larger one reaches the disk, so it goes through a thread."""
    pending, received = bytearray(), 0
    async for chunk in _chunks(request, limit):
        pending += chunk
        received += len(chunk)
        if len(pending) > IN_MEMORY:
            await asyncio.to_thread(consume, bytes(pending))
            pending.clear()
    if received > IN_MEMORY:
        await asyncio.to_thread(consume, bytes(pending))
    else:
        consume(bytes(pending))


async def read_json[Model: BaseModel](request: Request, model: type[Model]) -> Model:
    return parse_json(b"".join([chunk async for chunk in _chunks(request, JSON_LIMIT)]), model, "the body")


def parse_json[Model: BaseModel](data: bytes, model: type[Model], place: str) -> Model:
    try:
        return model.model_validate_json(data, strict=True)
    except ValidationError as error:
        raise Invalid(f"In {place}: {explain(error)}") from None


async def _chunks(request: Request, limit: Limit) -> AsyncIterator[bytes]:
    patience = request.app.state.gateway.settings.upload_stall_seconds
    received, more, waited = 0, True, 0.0
    declared = int(request.headers.get("content-length", 0))
    while max(received, declared) <= limit.most:
        if not more:
            return
        try:
            asked = time.monotonic()
            async with asyncio.timeout(min(patience, patience + received / _LEAST_RATE - waited)):
                message = await request.receive()
            waited += time.monotonic() - asked
        except TimeoutError:
            raise Stalled(f"The upload stalled: next to nothing arrived for {patience:g} seconds.") from None
        if message["type"] == "http.disconnect":
            raise Malformed("The upload was cut short.")
        received, more = received + len(message["body"]), message.get("more_body", False)
        yield message["body"]
    raise TooLarge(f"The request is larger than {limit.most:,} bytes ({limit.setting}).")
