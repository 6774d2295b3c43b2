"""Time what a user does with a taught collection, through every interface, at a usual size and at ten times that."""

import base64
import io
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page

from benchmarks import datasets, serving
from benchmarks.datasets import Item
from benchmarks.features import Jobs, command, on_disk, report, signed_in, timed, until_answered
from benchmarks.reporting import describe_machine
from pedcc import Recogniser
from tests.support.browser import chromium, go
from tests.support.processes import Service

SIZES, CLASSES = (100, 1000), 10


def every_page(service: Service, path: str) -> None:
    query = {"limit": 1000}
    while cursor := service.http.get(path, params=query).raise_for_status().json()["next"]:
        query["cursor"] = cursor


def listing(service: Service, name: str) -> Jobs:
    return {
        f"list {name}, HTTP": partial(every_page, service, f"/{name}"),
        f"list {name}, client": lambda: list(getattr(service.client(), name)()),
        f"list {name}, CLI": partial(command, service, name),
    }


def library(service: Service, page: Page, items: list[Item], folder: Path) -> Jobs:
    client, photos = service.client(), on_disk(folder / "photos", items)
    then_predict = partial(until_answered, client, items[0].data)

    def a_tenth() -> list[str]:
        return [image.id for image in client.images()][::10]

    def open_class() -> None:
        go(page, "Classes")
        page.locator(".tile").first.click()
        page.locator(".choice").first.wait_for()

    return {
        "teach (the peer)": then_predict(partial(client.learn, photos)),
        "teach again, client": partial(client.learn, photos),
        "teach again, CLI": partial(command, service, "learn", photos),
        **listing(service, "images"),
        "open a class, console": open_class,
        "list doubtful images": lambda: list(client.images(doubtful=True)),
        "export images, client": partial(client.export_images, folder / "by client"),
        "export images, CLI": partial(command, service, "images", "export", folder / "by command"),
        "relabel a tenth": then_predict(lambda: client.change_images(relabel=dict.fromkeys(a_tenth(), "other"))),
        "undo that": then_predict(lambda: client.undo(next(client.tasks()).id)),
        "remove a tenth": then_predict(lambda: client.change_images(remove=a_tenth())),
        "purge one": then_predict(lambda: client.remove_image(next(client.images()).id, purge=True)),
        "rebuild with a region": then_predict(partial(client.rebuild, region=(0.1, 0.1, 0.8, 0.8))),
        "back up": partial(command, service, "backup", folder / "backup.zip"),
        "restore": partial(command, service, "restore", folder / "backup.zip", "--data-dir", folder / "restored"),
    }


def till(service: Service, page: Page, items: list[Item], folder: Path) -> Jobs:
    client, files, export = service.client(), [item.data for item in items], folder / "shop.onnx"
    frames = [np.asarray(Image.open(io.BytesIO(data)).convert("RGB")) for data in files]

    def in_json() -> None:
        for data in files:
            service.http.post("/predict", json={"image": base64.b64encode(data).decode()}).raise_for_status()

    def with_review() -> None:
        client.configure_collection(client.collection, review="all")
        list(client.predict_many(files))

    def label_all() -> None:
        client.decide(label={item.id: item.label for item in client.reviews()})

    return {
        "predict (the peer)": lambda: list(client.predict_many(files)),
        "predict in a region": lambda: list(client.predict_many(files, regions=[(0.2, 0.2, 0.6, 0.6)])),
        "predict NumPy frames": lambda: list(client.predict_many(frames)),
        "predict one by one, in JSON": in_json,
        "evaluate, with thresholds": partial(client.evaluate, datasets.as_zip(items)),
        "predict with review on": with_review,
        **listing(service, "reviews"),
        "open Review, console": partial(go, page, "Review"),
        "export reviews, CLI": partial(command, service, "reviews", "export", folder / "reviews"),
        "label every review": label_all,
        "export to ONNX, client": partial(client.export, export),
        "export to ONNX, CLI": partial(command, service, "export", export),
        "open the export and predict": lambda: list(map(Recogniser(export).predict, files)),
    }


def main() -> None:
    parser = datasets.arguments(__doc__)
    parser.add_argument("--encoder", default="balanced:size=64,depth=4", help="a small one hides no other cost")
    options = parser.parse_args()
    train, test = datasets.suite_set(options.data, "grocery")
    timings: dict[str, list[dict[str, float]]] = {"Kept images": [], "At a till": []}
    describe_machine()
    with chromium() as browser:
        for size in SIZES:
            taught, asked = (
                [item._replace(label=f"class {at * CLASSES // size}") for at, item in enumerate(split[:size])]
                for split in (train, test)
            )
            with serving.scratch() as folder, Service(folder, encoder=options.encoder) as service:
                service.client("warm").learn(datasets.as_zip(train[-100:]))
                page = signed_in(browser, service)
                timings["Kept images"].append(timed(library(service, page, taught, folder)))
                timings["At a till"].append(timed(till(service, page, asked, folder)))
    for title, own in timings.items():
        report(f"{title}: {SIZES[0]} photos", *own)


if __name__ == "__main__":
    main()
