"""Send images to `POST /predict` from several clients, at little cost to the cores that the server needs."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from benchmarks.datasets import Item
from tests.support.processes import ADMIN_KEY

_BOUNDARY = b"7d1a0b6c52e94f38"


@dataclass
class Run:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    statuses: Counter[int] = field(default_factory=Counter)

    @property
    def rate(self) -> float:
        assert set(self.statuses) == {200}, self.statuses
        return len(self.latencies) / self.seconds

    def milliseconds(self, percentile: float = 50) -> float:
        return 1000 * float(np.percentile(self.latencies, percentile))


def stream(items: list[Item]) -> Iterator[bytes]:
    """The images in random order. Should they run out, each comes again as another file."""
    order = np.random.default_rng(0).permutation(len(items))
    return (items[at].data + bytes(lap) for lap in count() for at in order)


def drive(port: int, images: Iterable[bytes], clients: int, seconds: float, collection: str = "default") -> Run:
    run, remaining = Run(), iter(images)

    async def client(until: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.perf_counter() < until and (image := next(remaining, None)):
            started = time.perf_counter()
            writer.write(_request(image, collection))
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
            run.latencies.append(time.perf_counter() - started)
            run.statuses[int(head.split()[1])] += 1
        writer.close()

    async def all_clients() -> None:
        started = time.perf_counter()
        await asyncio.gather(*(client(started + seconds) for _ in range(clients)))
        run.seconds = time.perf_counter() - started

    asyncio.run(all_clients())
    return run


def _request(image: bytes, collection: str) -> bytes:
    part = b'--%b\r\nContent-Disposition: form-data; name="file"; filename="photo"\r\n\r\n' % _BOUNDARY
    body = b"%b%b\r\n--%b--\r\n" % (part, image, _BOUNDARY)
    head = f"POST /predict?collection={collection} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
    form = b"Content-Type: multipart/form-data; boundary=%b\r\nContent-Length: %d\r\n\r\n" % (_BOUNDARY, len(body))
    return head.encode() + form + body
