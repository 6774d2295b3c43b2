"""The console's pages on a small and a very large collection, beside listing its classes with the client."""

from collections.abc import Callable

from playwright.sync_api import Page

from benchmarks import datasets, offline, scale, serving
from benchmarks.features import signed_in
from benchmarks.reporting import describe_machine, heading, row, seconds, spread
from pedcc import Client
from tests.support.browser import chromium, go
from tests.support.processes import Service
from tests.support.stock import stock_images

SIZES, EACH, TURNS = (100, 10_000), 20, 3


def steps(page: Page, client: Client) -> dict[str, Callable[[], object]]:
    def search() -> None:
        page.get_by_label("Search").fill("class 00099")
        page.get_by_text("1 of ").wait_for()

    def open_class() -> None:
        page.locator(".tile").click()
        page.locator(".choice").first.wait_for()

    return {
        "list the classes with the client": lambda: list(client.classes()),
        "open Classes": lambda: go(page, "Classes"),
        "search": search,
        "open a class": open_class,
        "open History": lambda: go(page, "History"),
    }


def main() -> None:
    train = datasets.read(datasets.arguments(__doc__).parse_args().data / "grocery-train.zip")[::100]
    describe_machine()
    real, template = offline.features_of(train), offline.trained(train)[1]
    taken: dict[str, dict[int, list[float]]] = {}
    with serving.scratch() as folder, chromium() as browser:
        for classes in SIZES:
            stock_images(folder / str(classes), "default", scale.made_up(real, template, classes, classes // 100, EACH))
            with Service(folder / str(classes)) as service, signed_in(browser, service) as page:
                service.client().predict(train[0].data)  # so that loading is over
                for name, step in [*steps(page, service.client()).items()] * TURNS:
                    taken.setdefault(name, {}).setdefault(classes, []).append(seconds(step))
    heading(
        "The console, in seconds", "step", *(f"{classes:,} classes, {classes * EACH:,} images" for classes in SIZES)
    )
    for name, times in taken.items():
        row(name, *map(spread, times.values()))


if __name__ == "__main__":
    main()
