"""What a gateway tells Prometheus. Task figures come from the registry, so they cover every worker."""

import threading
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from itertools import accumulate
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from pedcc.errors import Unavailable
from pedcc.registry.catalogue import Version
from pedcc.schemas.predictions import Prediction
from pedcc.schemas.tasks import Status
from pedcc.services.backend import Backend

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_CONFIDENCES = (0.5, 0.8, 0.9, 0.95, 0.99)
_MOST_LABELS, _OTHERS = 200, "(others)"  # of one collection; later labels share a series


class _Collector(NamedTuple):
    collect: Callable[[], Iterator[Metric]]


class _Answers:
    """One collection's."""

    def __init__(self) -> None:
        self.unknown, self.accepted = Counter[bool](), Counter[bool]()
        self.labels, self.confidences = Counter[str](), Counter[int]()  # the second by bucket
        self.confidence_sum = 0.0

    def count(self, prediction: Prediction) -> None:
        self.unknown[bool(prediction.unknown)] += 1
        if not prediction.unknown:
            room = prediction.label in self.labels or len(self.labels) < _MOST_LABELS
            self.labels[prediction.label if room else _OTHERS] += 1
        if prediction.accepted is not None:
            self.accepted[prediction.accepted] += 1
        if prediction.confidence is not None:
            self.confidences[bisect_left(_CONFIDENCES, prediction.confidence)] += 1
            self.confidence_sum += prediction.confidence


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
        self._answers = defaultdict[tuple[str, str], _Answers](_Answers)
        self._counting = threading.Lock()

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._stages.labels(name).time()

    def count_prediction(self, collection: str, version: Version, prediction: Prediction) -> None:
        with self._counting:
            self._answers[collection, version.collection_id].count(prediction)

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
        yield from self._of_answers(only)

    def _of_answers(self, only: str | None) -> list[Metric]:
        predictions = CounterMetricFamily("pedcc_predictions", "Images answered.", labels=["collection", "unknown"])
        accepted = CounterMetricFamily("pedcc_decisions", "With accept_above.", labels=["collection", "accepted"])
        labels = CounterMetricFamily("pedcc_answers", "By class, unless unknown.", labels=["collection", "label"])
        confidence = HistogramMetricFamily("pedcc_confidence", "Of the answers.", labels=["collection"])
        with self._counting:
            for (collection, _), answers in self._answers.items():
                if only not in (None, collection):
                    continue
                for family, counts in ((predictions, answers.unknown), (accepted, answers.accepted)):
                    for value, count in counts.items():
                        family.add_metric([collection, str(value).lower()], count)
                for label, count in answers.labels.items():
                    labels.add_metric([collection, label], count)
                bounds = [*map(str, _CONFIDENCES), "+Inf"]
                totals = accumulate(answers.confidences[bucket] for bucket in range(len(bounds)))
                confidence.add_metric([collection], list(zip(bounds, totals, strict=True)), answers.confidence_sum)
        return [predictions, accepted, labels, confidence]

    def _forget_deleted(self, latest: Mapping[str, Version]) -> None:
        existing = {version.collection_id for version in latest.values()}
        with self._counting:
            for key in [key for key in self._answers if key[1] not in existing]:
                del self._answers[key]
