"""The cost of a phone photo, and a task's time and the gateway's memory as an upload grows."""

import io
import threading
import time
import timeit
from collections.abc import Callable

from PIL import Image

from benchmarks import datasets, load, offline, serving
from benchmarks.datasets import Item
from benchmarks.reporting import describe_machine, heading, row
from tests.support.pictures import encoded
from tests.support.processes import PEDCC, Service

CAPPED = ("prlimit", "--nofile=128", f"--data={4 * 2**30}", PEDCC, "serve")


def phone_photo(items: list[Item]) -> bytes:
    """12 megapixels with detail everywhere: real photos side by side."""
    sheet = Image.new("RGB", (4032, 3024))
    for number, item in enumerate(items[: 12 * 9]):
        sheet.paste(Image.open(io.BytesIO(item.data)), (number % 12 * 348, number // 12 * 348))
    return encoded(sheet, "JPEG", quality=90)


def peak_megabytes(service: Service, job: Callable[[], object]) -> tuple[float, list[int]]:
    """The job's seconds, and the most that the gateway and the trainer each held meanwhile."""
    done, processes, readings = threading.Event(), service.family(), []

    def watch() -> None:
        while not done.wait(0.05):
            readings.append([serving.megabytes(process) for process in processes])

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    job()
    done.set()
    return time.perf_counter() - started, [round(max(column)) for column in zip(*readings, strict=True)]


def main() -> None:
    train, _ = datasets.train_and_test(datasets.arguments(__doc__).parse_args().data, "grocery")
    describe_machine()
    photo = Item("", "", phone_photo(train[::20]))
    jobs = (lambda: offline.pixels_of(photo, 224)), (lambda: Image.open(io.BytesIO(photo.data)).load())
    ours, full = (1000 * min(timeit.repeat(job, number=1, repeat=9)) for job in jobs)
    heading(f"A 12-megapixel JPEG of {len(photo.data) / 1e6:.1f} MB", "ms", "ms for Pillow's full decode", "ratio")
    row(ours, full, ours / full)
    heading("With 128 open files and 4 GiB a process, encoder fast", "job", "seconds", "gateway MB", "trainer MB")
    with serving.scratch() as folder, Service(folder, CAPPED, encoder="fast") as service:
        client = service.client()
        client.learn(datasets.as_zip(train[:50]))
        for count in (2000, 20_000):
            laps = (divmod(number, len(train)) for number in range(count))
            archive = datasets.as_zip(
                Item(train[at].label, f"{lap}-{at}", train[at].data + bytes(lap)) for lap, at in laps
            )
            seconds, peaks = peak_megabytes(service, lambda archive=archive: client.learn(archive))
            row(f"learn {count:,} images, {len(archive) / 1e6:.0f} MB", seconds, *peaks)
        huge = [encoded(Image.new("RGB", (10_000, 10_000), "teal"))] * 16
        seconds, peaks = peak_megabytes(service, lambda: load.drive(service.port, huge, 16, 600).rate)
        row("predict 16 PNGs of 100 megapixels at once", seconds, *peaks)


if __name__ == "__main__":
    main()
