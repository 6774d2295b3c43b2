"""Answer with one of a user's files."""

from typing import Any

from fastapi import Response

# Only the key may fetch it, a purge must reach it, and no browser may take it for a page.
PRIVATE = {"Cache-Control": "private, no-cache", "X-Content-Type-Options": "nosniff"}


def answers(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}
