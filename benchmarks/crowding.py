"""What many collections and long polls cost a gateway."""

import socket
import time
from contextlib import ExitStack

import numpy as np

from benchmarks import datasets, load, offline, serving
from benchmarks.reporting import describe_machine, heading, row
from tests.support.processes import ADMIN_KEY, Service
from tests.support.servers import Redis
from tests.support.stock import stock_images


def main() -> None:
    options = datasets.arguments(__doc__).parse_args()
    train = datasets.first_of_each(datasets.read(options.data / "grocery-train.zip"), 5)
    tiny, images = offline.trained(train[:10]), load.stream(train)
    describe_machine()
    heading("A crowded gateway", "what", "figure")
    with serving.scratch() as folder:
        for name in ("default", *map(str, range(100))):
            stock_images(folder, name, [tiny])
        # With a broker and no worker, a task waits for ever.
        with Redis(folder) as redis, Service(folder, broker_url=redis.url) as service:
            gateway, client = service.family()[0], service.client()
            idle = np.median([load.drive(service.port, images, 1, 2).milliseconds() for _ in range(3)])
            before = serving.megabytes(gateway)
            for name in range(100):
                load.drive(service.port, [next(images)], 1, 60, str(name))
            row("MB that 100 small collections add", round(serving.megabytes(gateway) - before))

            task = client.learn(train[20].data, label="new", wait=False)
            with ExitStack() as stack:
                for _ in range(500):
                    poll = stack.enter_context(socket.create_connection(("127.0.0.1", service.port)))
                    head = f"GET /tasks/{task.id}?wait=60 HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ADMIN_KEY}"
                    poll.sendall(f"{head}\r\n\r\n".encode())
                time.sleep(2)
                row(
                    "latency beside 500 long polls, over idle",
                    load.drive(service.port, images, 1, 4).milliseconds() / idle,
                )


if __name__ == "__main__":
    main()
