"""At a phone's width, nothing lies off to the side, and the answer is in view."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import deliver, go
from tests.support.pictures import drawing, encoded, photo, photos, zipped

PAGES = ["Teach", "Try", "Classes", "Review", "Score", "History", "Settings"]
OFF_TO_THE_SIDE = """[...document.querySelectorAll("html, button, a")]
  .filter((part) => part.getBoundingClientRect().left + part.scrollWidth > innerWidth)
  .map((part) => part.textContent)"""


@pytest.mark.parametrize("is_taught", [False, True])
def test_every_page_fits(page, client, is_taught):
    if is_taught:
        client.create_collection(client.collection, review="all")
        for kind in ("disc", "grid"):
            client.learn(photo(kind), label=f"a very long {kind} label " * 5)
        client.predict(photo("cross"))
        client.create_key("predict", name="a long name " * 5)
    page.set_viewport_size({"width": 360, "height": 700})
    for name in PAGES:
        go(page, name)
        assert page.evaluate(OFF_TO_THE_SIDE) == [], name


def test_the_answer_is_above_the_fold(page, client):
    client.learn(zipped(photos("disc", "grid", each=3)))
    page.set_viewport_size({"width": 390, "height": 664})
    go(page, "Try")
    deliver(page, {"tall.jpg": encoded(drawing("disc").resize((300, 400)), "JPEG")})
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 300)
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
