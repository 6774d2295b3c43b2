"""The console, the API docs and the clients, at the root and under a path prefix."""

import subprocess
from urllib.parse import urljoin

import httpx
import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.testclient import TestClient

from pedcc import Client
from pedcc.api.prefix import Prefixed
from tests.support.browser import go, press, watched_page
from tests.support.pictures import photo
from tests.support.processes import ADMIN_KEY, PEDCC, Service, environment
from tests.support.proxy import proxied

PREFIX = "/tools/vision"
WITH_SETTING = ["stripped", "passed on"]


@pytest.fixture(scope="module")
def prefixed(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("prefixed"), root_path=f"{PREFIX}/") as running:
        yield running


@pytest.fixture(params=["no proxy", "stripped, with no setting", *WITH_SETTING])
def url(request):
    service = request.getfixturevalue("prefixed" if request.param in WITH_SETTING else "service")
    if request.param == "no proxy":
        yield service.url
    else:
        with proxied(service.port, PREFIX, strip=request.param != "passed on") as address:
            yield address


@pytest.mark.parametrize("slash", ["", "/"])
def test_the_console_signs_in(browser, url, slash):
    with watched_page(browser, url.removesuffix(PREFIX)) as page:
        page.goto(f"{url}{slash}#key={ADMIN_KEY}")
        go(page, "Settings")
        assert page.url == f"{url}/#/settings?collection=default"


def test_the_docs_try_a_route_and_ask_no_other_server(browser, url):
    with watched_page(browser, url) as page:
        page.goto(f"{url}/docs")
        press(page, "Authorize")
        page.locator(".modal-ux input").fill(ADMIN_KEY)
        press(page, "Apply credentials")
        press(page, "Close")
        page.locator(".opblock-get [data-path='/admin/collections']").click()
        with page.expect_response(f"{url}/admin/collections*") as answer:
            press(page, "Execute")
        assert answer.value.status == 200
        expect(page.locator(".live-responses-table")).to_contain_text('"items"')
        expect(page.locator(".errors-wrapper")).to_have_count(0)


def test_the_client_and_the_command(url, client):
    with Client(url, ADMIN_KEY, collection=client.collection) as through:
        through.learn(photo("disc"), label="disc")
        assert through.predict(photo("disc")).top[0].label == "disc"
    settings = environment(url=f"{url}/", api_key=ADMIN_KEY, collection=client.collection)
    assert "disc" in subprocess.check_output([PEDCC, "classes"], env=settings, text=True)


@pytest.mark.parametrize("url", WITH_SETTING, indirect=True)
def test_every_address_that_the_service_gives_has_the_prefix(url, prefixed):
    with httpx.Client(headers=prefixed.http.headers, timeout=60) as http:
        sent = http.post(f"{url}/tasks", files={"files": ("disc/a.jpg", photo("disc"))})
        assert urljoin(url, sent.headers["Location"]) == f"{url}/tasks/{sent.json()['id']}"
        assert http.get(f"{url}/tasks/").headers["Location"] == f"{url}/tasks"
        assert http.get(f"{url}/openapi.json").json()["servers"] == [{"url": PREFIX}]
        assert f"{PREFIX}/docs" in http.get(f"{url}/absent").json()["detail"]
    assert f"The console is at {prefixed.url}{PREFIX} " in prefixed.log


def test_a_prefix_that_is_also_a_route_leaves_the_route_reachable():
    app = Starlette(routes=[Route("/predict/batch", PlainTextResponse("found"))])
    assert TestClient(Prefixed(app, "/predict", ["/predict/batch"])).get("/predict/batch").text == "found"
