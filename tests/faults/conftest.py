import uuid
from contextlib import ExitStack

import pytest

from tests.support.faults import QUICK, Faults
from tests.support.processes import Service, Worker
from tests.support.relay import Relay
from tests.support.servers import Redis


@pytest.fixture(scope="module")
def _faults(tmp_path_factory):
    return Faults(tmp_path_factory.mktemp("faults"))


@pytest.fixture
def faults(_faults):
    yield _faults
    _faults.clear()


@pytest.fixture
def name():
    return uuid.uuid4().hex


class Cluster:
    """A gateway and a worker on PostgreSQL, Redis and S3, with a relay before S3 that can be cut."""

    def __init__(self, stack, folder, postgres, s3, faults, **settings):
        self.redis = stack.enter_context(Redis(folder))
        self.s3 = Relay(s3.port)
        stack.callback(self.s3.close)
        self.settings = QUICK | s3.environment | faults.environment | {"lease_seconds": 4, "shutdown_seconds": 0.5}
        self.settings |= {"database_url": postgres.new_database(), "broker_url": self.redis.url}
        self.settings |= {"storage_url": s3.new_prefix(), "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.s3.port}"}
        self.settings |= settings
        self.worker = stack.enter_context(Worker(folder / "worker", **self.settings))
        self.gateway = stack.enter_context(Service(folder / "gateway", **self.settings))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, s3, _faults):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"), postgres, s3, _faults)
