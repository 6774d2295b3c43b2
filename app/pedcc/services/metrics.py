"""What a gateway tells Prometheus. Task figures come from the registry, so they cover every worker."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from pedcc.errors import Unavailable
from pedcc.registry.catalogue import Version
from pedcc.schemas.tasks import Status
from pedcc.services.backend import Backend

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class _Collector(NamedTuple):
    collect: Callable[[], Iterator[Metric]]


class Metrics:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._process = registry = CollectorRegistry()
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
        self.waiting = Gauge("pedcc_waiting_predictions", "Prediction requests in progress.", registry=registry)
        self.loaded = Gauge("pedcc_loaded_collections", "Collections held in memory.", registry=registry)
        ProcessCollector(registry=registry)
        # By name and id: a new collection must not inherit the counts of a deleted one of its name.
        self._predictions: Counter[tuple[str, str, bool]] = Counter()
        self._counting = threading.Lock()

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._stages.labels(name).time()

    def count_prediction(self, collection: str, version: Version, unknown: bool) -> None:
        with self._counting:
            self._predictions[collection, version.collection_id, unknown] += 1

    def render(self, collection: str | None = None) -> bytes:
        """For one `collection`, only its own figures: those of the process tell of the others' traffic."""
        own = generate_latest(_Collector(lambda: self._by_collection(collection)))
        return own if collection else generate_latest(self._process) + own

    def _by_collection(self, only: str | None) -> Iterator[Metric]:
        try:
            counts, latest = self._backend.tasks.counts(only), self._backend.catalogue.every_latest()
        except Unavailable:
            yield GaugeMetricFamily("pedcc_database_up", "Whether the registry answers.", 0)
        else:
            self._forget_deleted(latest)
            yield GaugeMetricFamily("pedcc_database_up", "Whether the registry answers.", 1)
            tasks = GaugeMetricFamily("pedcc_tasks", "Tasks by status; queued is the queue's depth.", labels=["status"])
            for status in get_args(Status):
                tasks.add_metric([status], counts.get(status, 0))
            yield tasks
            versions = GaugeMetricFamily("pedcc_collection_version", "The current version.", labels=["collection"])
            for collection, version in latest.items():
                if only in (None, collection):
                    versions.add_metric([collection], version.number)
            yield versions
        predictions = CounterMetricFamily("pedcc_predictions", "Images answered.", labels=["collection", "unknown"])
        with self._counting:
            for (collection, _, unknown), count in self._predictions.items():
                if only in (None, collection):
                    predictions.add_metric([collection, str(unknown).lower()], count)
        yield predictions

    def _forget_deleted(self, latest: Mapping[str, Version]) -> None:
        existing = {version.collection_id for version in latest.values()}
        with self._counting:
            self._predictions = Counter({key: count for key, count in self._predictions.items() if key[1] in existing})
