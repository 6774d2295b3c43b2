"""What a gateway tells Prometheus. Task figures come from the registry, so they cover every worker."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from pedcc.errors import Unavailable
from pedcc.schemas.tasks import Status
from pedcc.services.backend import Backend

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._registry = registry = CollectorRegistry()
        self.requests = Histogram(
            "pedcc_request_seconds",
            "Time to answer.",
            ["method", "route", "status"],
            registry=registry,
            buckets=_BUCKETS,
        )
        self._stages = Histogram(
            "pedcc_stage_seconds", "Time in each stage of a prediction.", ["stage"], registry=registry, buckets=_BUCKETS
        )
        self.predictions = Counter(
            "pedcc_predictions", "Images answered.", ["collection", "unknown"], registry=registry
        )
        self.waiting = Gauge("pedcc_waiting_predictions", "Prediction requests in progress.", registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._stages.labels(name).time()

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        try:
            counts, latest = self._backend.tasks.counts(), self._backend.catalogue.latest_numbers()
        except Unavailable:
            yield GaugeMetricFamily("pedcc_database_up", "Whether the registry answers.", 0)
            return
        yield GaugeMetricFamily("pedcc_database_up", "Whether the registry answers.", 1)
        tasks = GaugeMetricFamily("pedcc_tasks", "Tasks by status; queued is the queue's depth.", labels=["status"])
        for status in get_args(Status):
            tasks.add_metric([status], counts.get(status, 0))
        yield tasks
        versions = GaugeMetricFamily("pedcc_collection_version", "The current version.", labels=["collection"])
        for collection, number in latest.items():
            versions.add_metric([collection], number)
        yield versions
