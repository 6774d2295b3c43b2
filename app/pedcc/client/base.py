"""Typed calls and paged lists, for one collection."""

from collections.abc import Iterator
from typing import Self
from urllib.parse import quote

from pydantic import BaseModel

from pedcc.client.connection import Connection
from pedcc.schemas.common import DEFAULT_COLLECTION, Page


class BaseClient:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        collection: str = DEFAULT_COLLECTION,
        retry_seconds: float = 30,
    ) -> None:
        """The defaults are PEDCC_URL and PEDCC_API_KEY, else the service on this machine and its admin key."""
        self.collection = collection
        self._connection = Connection(url, key, retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def _send(self, method: str, path: str, body: object = None, /, **query: object) -> bytes:
        return self._connection.send(method, path, {"collection": self.collection, **query}, json=body)

    def _call[Model: BaseModel](
        self, model: type[Model], method: str, path: str, body: object = None, /, **query: object
    ) -> Model:
        return model.model_validate_json(self._send(method, path, body, **query))

    def _list[Model: BaseModel](self, page_model: type[Page[Model]], path: str, /, **query: object) -> Iterator[Model]:
        # A small first page, for callers that want only the first few.
        page = self._call(page_model, "GET", path, **query)
        yield from page.items
        while page.next:
            page = self._call(page_model, "GET", path, limit=1000, cursor=page.next, **query)
            yield from page.items


def step(text: str) -> str:
    """Text as one step of a path, whatever it holds."""
    return quote(text, safe="", errors="replace").replace(".", "%2E") or "%20"
