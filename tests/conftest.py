import os
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.pictures import ENCODER, photos, zipped
from tests.support.processes import DEFAULTS, Service
from tests.support.servers import S3, Postgres

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
DEFAULTS["encoder"] = ENCODER


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI has every program and data set, so there a skip means that something went untested."""
    report = yield
    if report.skipped and os.environ.get("PEDCC_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped, which CI does not allow: {report.longrepr}"
    return report


def _folder(variable):
    return Path(os.environ.get(variable) or pytest.skip(f"{variable} names no folder"))


@pytest.fixture(scope="session")
def datasets():
    return _folder("PEDCC_DATASETS")


@pytest.fixture(scope="session")
def sample_inputs():
    return _folder("PEDCC_SAMPLE_INPUTS")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One embedded service. Each test works in a collection of its own."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running
    assert "Traceback" not in running.log


@pytest.fixture
def client(service):
    with service.client(f"test-{uuid.uuid4().hex[:12]}") as client:
        yield client


@pytest.fixture
def http(service, client):
    """Plain HTTP, to the same collection as `client`."""

    def send(method, path, params=None, **options):
        return service.http.request(method, path, params={"collection": client.collection, **(params or {})}, **options)

    return send


@pytest.fixture(scope="session")
def taught(service):
    """A collection of two experts, for tests that change nothing."""
    with service.client("taught") as client:
        client.learn(zipped(photos("disc", "stripes", each=12)))
        client.learn(zipped(photos("grid", "triangle", each=12)))
        yield client


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server
