import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.processes import ADMIN_KEY

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visitor(browser, service):
    """A page that may throw nothing, break no policy and ask no other server."""
    with browser.new_context(base_url=service.url) as context:
        page, problems = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("request", lambda request: service.url not in request.url and problems.append(request.url))
        yield page
    assert problems == []


@pytest.fixture
def page(visitor, client):
    """Signed in by the link, in the collection of `client`."""
    visitor.add_init_script(f"localStorage.collection ??= {client.collection!r}")
    visitor.goto(f"/#key={ADMIN_KEY}")
    expect(visitor.get_by_role("heading", name="Teach", exact=True)).to_be_visible()
    return visitor
