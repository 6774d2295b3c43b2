import pytest

from tests.cli.running import run
from tests.support.processes import ADMIN_KEY


@pytest.fixture
def pedcc(service, client):
    defaults = {"url": service.url, "api_key": ADMIN_KEY, "collection": client.collection}
    return lambda *arguments, **options: run(*arguments, **defaults | options)
