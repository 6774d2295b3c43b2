"""Headless Chromium with a fake camera. The benchmarks use this too."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import program

DELIVER = """(target, [type, files]) => {
  const data = new DataTransfer();
  for (const [name, bytes] of files) data.items.add(new File([new Uint8Array(bytes)], name));
  target.dispatchEvent(type === "drop" ? new DragEvent(type, {dataTransfer: data, bubbles: true})
    : new ClipboardEvent(type, {clipboardData: data, bubbles: true}));
}"""


@contextmanager
def chromium():
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-quic"]
    path = program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=flags) as browser:
        yield browser


@contextmanager
def watched_page(browser, url):
    """A page that may throw nothing, break no policy and ask for nothing outside `url`."""
    with browser.new_context(base_url=url) as context:
        page, problems = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("request", lambda request: url not in request.url and problems.append(request.url))
        yield page
    assert problems == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def choose(page, button, *paths):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(paths)


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    page.get_by_role("heading", name=name, exact=True).wait_for()


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def unfold(page):
    page.get_by_text("Details", exact=True).last.click()


def deliver(page, files, how="drop"):
    """`how` may also be "paste"."""
    page.locator(".drop").evaluate(DELIVER, [how, [[name, list(data)] for name, data in files.items()]])


def loaded(images):
    """Every one shows its picture."""
    for image in images.all():
        image.scroll_into_view_if_needed()
        expect(image).not_to_have_js_property("naturalWidth", 0)


@contextmanager
def held_back(page, address):
    """The browser's requests to this address leave only at the end of the block."""
    held = []
    page.route(address, lambda route: held.append(route))
    with page.expect_request(address):
        yield
    while not held:
        page.wait_for_timeout(10)
    for route in held:
        route.continue_()
    page.unroute(address)
