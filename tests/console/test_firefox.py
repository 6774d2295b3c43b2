"""The main path once more, in Mozilla's own Firefox, which Playwright cannot drive."""

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.support.answers import counts
from tests.support.browser import DELIVER
from tests.support.pictures import drawing, heic, photos, zipped
from tests.support.processes import ADMIN_KEY, eventually
from tests.support.servers import program

SHOWN = "return [...document.querySelectorAll('main img')].filter((image) => image.naturalWidth).length"


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    for fake_camera in ("media.navigator.streams.fake", "media.navigator.permission.disabled"):
        options.set_preference(fake_camera, True)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        driver.implicitly_wait(60)
        yield driver


def test_from_an_archive_to_an_answer_a_correction_and_its_undo(firefox, service, client):
    def find(tag, text):
        return firefox.find_element(By.XPATH, f"//{tag}[normalize-space()='{text}']")

    def go(name):
        find("a", name).click()
        find("h1", name)

    def drop(name, data):
        zone = firefox.find_element(By.CLASS_NAME, "drop")
        firefox.execute_script(f"({DELIVER})(...arguments)", zone, ["drop", [[name, list(data)]]])

    firefox.get(f"{service.url}/#/teach?collection={client.collection}")
    firefox.find_element(By.TAG_NAME, "input").send_keys(ADMIN_KEY, Keys.ENTER)
    drop("shop.zip", zipped(photos("disc", "grid", each=8)))
    find("strong", "2 classes, 16 images")
    find("button", "Teach").click()
    find("h1", "Learned 2 classes from 16 images")

    go("Try")
    drop("a.heic", heic(drawing("grid", 1)))
    find("p", "grid")
    eventually(lambda: firefox.execute_script(SHOWN) == 1)
    find("button", "Camera").click()
    find("button", "Take the photo").click()
    label = firefox.find_element(By.CSS_SELECTOR, "form:not([hidden]) input")
    label.send_keys("nothing", Keys.ENTER)
    eventually(lambda: "nothing" in counts(client))

    for name in ("Review", "Score", "Settings", "Classes"):
        go(name)
    eventually(lambda: firefox.execute_script(SHOWN) == 3)
    go("History")
    find("button", "Undo").click()
    find("button", "Undo it").click()
    find("div", "Undone.")
    assert counts(client) == {"disc": 8, "grid": 8}
