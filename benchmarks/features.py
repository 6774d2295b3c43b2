"""Time teaching, asking and managing through every interface, at a usual size and at ten times that."""

import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks import datasets, inputs, load, offline, scale, serving
from benchmarks.datasets import Item, as_zip
from benchmarks.reporting import describe_machine, heading, row, seconds
from pedcc import Client
from tests.support.browser import choose, chromium, go, press
from tests.support.pictures import write_folder
from tests.support.processes import ADMIN_KEY, PEDCC, Service, environment
from tests.support.stock import stock_images

Jobs = dict[str, Callable[[], object]]


def command(service: Service, *arguments: object) -> None:
    settings = environment(url=service.url, api_key=ADMIN_KEY, data_dir=service.data_dir)
    subprocess.run([PEDCC, *map(str, arguments)], env=settings, check=True, capture_output=True)


def eight_clients(service: Service, items: list[Item]) -> float:
    with ThreadPoolExecutor(1) as thread:  # Playwright has this thread's event loop
        return thread.submit(load.drive, service.port, (item.data for item in items), 8, 600).result().seconds


def on_disk(folder: Path, items: list[Item]) -> Path:
    return write_folder(folder, {f"{item.label}/{item.name}": item.data for item in items})


def until_answered(client: Client, image: bytes, change: Callable[[], object]) -> Callable[[], object]:
    """A change and the next prediction, which waits for its version."""
    return lambda: (change(), client.predict(image))


def with_images(service: Service, page: Page, items: list[Item], phone: bytes, folder: Path) -> Jobs:
    archive, few, client = as_zip(items), as_zip(items[::5]), service.client()
    files, learn = [("files", (item.name, item.data)) for item in items], partial(client.learn, replace=True)
    on_disk(folder, items)

    def learn_over_http() -> None:
        task = service.http.post("/tasks?collection=http", files={"archive": archive}).json()
        service.http.get(f"/tasks/{task['id']}?wait=600")

    def learn_in_console() -> None:
        go(page, "Teach")
        choose(page, "Choose a folder", folder)
        page.get_by_text(f"{len(items)} images").wait_for()
        press(page, "Teach")
        page.get_by_text("photos scored").wait_for()

    def own_network(architecture: str) -> object:
        return service.client(architecture).learn(few, architecture=architecture, epochs=1, replace=True)

    return {
        "learn, HTTP": learn_over_http,
        "learn, client": lambda: learn(folder),
        "learn, CLI": lambda: command(service, "learn", folder, "-c", "cli"),
        "learn and report, console": learn_in_console,
        "learn with refinement": lambda: learn(archive, refine=True),
        "upload and read only": lambda: client.preview(archive),
        "predict, 8 HTTP clients (the peer)": lambda: eight_clients(service, items),
        "predict, HTTP batch": lambda: service.http.post("/predict/batch", files=files).raise_for_status(),
        "predict, client": lambda: list(client.predict_many(folder)),
        "predict, CLI": lambda: command(service, "predict", folder),
        "predict a fifth as many phone photos": lambda: list(client.predict_many([phone] * (len(items) // 5))),
        "evaluate": lambda: client.evaluate(archive),
        **{
            f"an epoch of {name} on a fifth": partial(own_network, name)
            for name in ("lenet", "cnn", "vgg", "wrn-28-10")
        },
    }


def with_classes(service: Service, image: bytes, folder: Path) -> Jobs:
    client = service.client()
    then_predict = partial(until_answered, client, image)
    return {
        "first prediction": lambda: client.predict(image),
        "list classes, client": lambda: list(client.classes()),
        "list classes, CLI": lambda: command(service, "classes"),
        "list experts": lambda: list(client.experts()),
        "set metadata, then predict": then_predict(lambda: client.set_metadata("class 00001", {"sku": 1})),
        "rename, then predict": then_predict(lambda: client.rename_class("class 00001", "one")),
        "merge, then predict": then_predict(lambda: client.merge_class("class 00002", "one")),
        "restore a version, then predict": then_predict(lambda: client.restore_version(5)),
        "backup": lambda: command(service, "backup", folder / "backup.zip"),
        "restore a backup": lambda: command(
            service, "restore", folder / "backup.zip", "--data-dir", folder / "restored"
        ),
    }


def signed_in(browser: Browser, service: Service) -> Page:
    page = browser.new_page()
    page.set_default_timeout(300_000)
    page.goto(f"{service.url}/#key={ADMIN_KEY}")
    return page


def timed(jobs: Jobs) -> dict[str, float]:
    return {name: seconds(job) for name, job in jobs.items()}


def report(title: str, usual: dict[str, float], large: dict[str, float]) -> None:
    heading(title, "feature", "seconds", "at ten times the size", "growth")
    for name in usual:
        row(name, usual[name], large[name], f"{large[name] / usual[name]:.1f}×")


def main() -> None:
    train, test = datasets.train_and_test(datasets.arguments(__doc__).parse_args().data, "grocery")
    describe_machine()
    with serving.scratch() as folder, chromium() as browser:
        with Service(folder) as service:
            service.client().learn(as_zip(train[:10]))
            page, phone = signed_in(browser, service), inputs.phone_photo(train[::20])
            sizes = (datasets.first_of_each(test, each)[:total] for each, total in ((10, 30), (20, 300)))
            report("30 images", *(timed(with_images(service, page, s, phone, folder / str(len(s)))) for s in sizes))
            many = on_disk(folder / "many", test[:800])
            peer = eight_clients(service, test[:800])
            heading("The command line", "`predict` on 800 files, share of HTTP throughput", "seconds for `--help`")
            row(peer / seconds(lambda: command(service, "predict", many)), seconds(lambda: command(service, "--help")))
        real, timings = offline.features_of(train), []
        for classes in (1000, 10_000):
            place, template = folder / f"{classes} classes", offline.trained(train[:200])[1]
            stock_images(place, "default", scale.made_up(real, template, classes, classes // 100))
            with Service(place) as service:
                timings.append(timed(with_classes(service, test[0].data, place)))
        report("1,000 classes in 10 experts", *timings)


if __name__ == "__main__":
    main()
