import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, watched_page
from tests.support.processes import ADMIN_KEY

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visitor(browser, service):
    with watched_page(browser, service.url) as page:
        yield page


@pytest.fixture
def page(visitor, client):
    """Signed in by the link, in the collection of `client`."""
    visitor.add_init_script(f"localStorage.collection ??= {client.collection!r}")
    visitor.goto(f"/#key={ADMIN_KEY}")
    expect(visitor.get_by_role("heading", name="Teach", exact=True)).to_be_visible()
    return visitor
