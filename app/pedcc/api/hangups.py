"""Stop working for a client that has hung up."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from fastapi import Request

from pedcc.errors import Malformed


async def while_connected[Result](request: Request, work: Coroutine[Any, Any, Result]) -> Result:
    """Call it once the body has been read, if there is one."""
    working, hangup = asyncio.create_task(work), asyncio.create_task(_hangup(request))
    hangup.add_done_callback(lambda _: working.cancel())
    try:
        return await working
    except asyncio.CancelledError:
        if not hangup.done():
            raise
        raise Malformed("The client hung up before the answer.") from None
    finally:
        hangup.cancel()


async def _hangup(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
