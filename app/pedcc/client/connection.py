"""HTTP to one service: finding its key, retrying what is safe to retry, and raising its errors."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any

import httpx

from pedcc import errors, locations

DEFAULT_URL = "http://127.0.0.1:8000"

_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")
_ERRORS: dict[int, type[errors.PedccError]] = {
    error.status: error for error in errors.PedccError.__subclasses__() if error.status != 500
} | {502: errors.Unavailable, 504: errors.Unavailable}


class Connection:
    def __init__(self, url: str | None, key: str | None, retry_seconds: float) -> None:
        self.url = url or os.environ.get("PEDCC_URL") or DEFAULT_URL
        address = _address(self.url)
        is_local = address.host in _THIS_MACHINE
        key = key or os.environ.get("PEDCC_API_KEY")
        if not key and is_local:  # this machine's admin key is never sent anywhere else
            key = os.environ.get("PEDCC_ADMIN_KEY") or _local_key(address.port or 80)
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise errors.Unauthenticated("The key holds characters that no key has. Check PEDCC_API_KEY.")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            # The service reads a whole upload before it answers, which takes minutes for gigabytes.
            timeout=httpx.Timeout(900, connect=5),
            trust_env=not is_local,
        )
        self._retry_seconds = retry_seconds
        self._has_answered = False

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        *,
        json: object = None,
        stream: Callable[[], Iterable[bytes]] | None = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = False,
    ) -> bytes:
        """`repeatable` says that sending twice does no harm, as is always so for GET."""
        params = {name: value for name, value in (query or {}).items() if value is not None}
        give_up = None
        for tries in count():
            try:
                content = stream() if stream else None
                response = self._http.request(method, path, params=params, json=json, content=content, headers=headers)
            except httpx.TransportError as error:
                failure: errors.PedccError = errors.Unreachable(
                    f"No answer from {self.url} ({error}). Start the service with `pedcc serve`, "
                    "or set PEDCC_URL to its address."
                )
                if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) and not self._has_answered:
                    raise failure from error
                pause = min(0.25 * 2**tries, 4)
            else:
                self._has_answered = True
                if response.is_success:
                    return response.content
                failure, asked = _failure(response), response.headers.get("Retry-After", "")
                pause = int(asked) if asked.isdecimal() else 1
            give_up = give_up or time.monotonic() + self._retry_seconds
            safe = isinstance(failure, errors.Unavailable) and (repeatable or method == "GET")
            if not safe or time.monotonic() + pause > give_up:
                break
            time.sleep(pause)
        raise failure

    def close(self) -> None:
        self._http.close()


def _local_key(port: int) -> str | None:
    try:
        return locations.local_key(port)
    except (OSError, UnicodeDecodeError) as error:
        raise errors.Unauthenticated(f"This machine's {locations.KEY_FILE} cannot be read: {error}.") from error


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise errors.Misconfigured(f"{url!r} is not an address such as {DEFAULT_URL}.")
    return address


def _failure(response: httpx.Response) -> errors.PedccError:
    if response.headers.get("Content-Type") == "application/problem+json":
        detail = response.json()["detail"]
    else:
        detail = f"{response.url.netloc.decode()} answered {response.status_code}, and not as pedcc does."
    return _ERRORS.get(response.status_code, errors.PedccError)(detail)
