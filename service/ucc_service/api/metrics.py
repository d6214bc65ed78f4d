"""Prometheus metrics. Counts are summed over workers, and gauges come from the state."""

import os
import time
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from ucc_service.runtime.state import State

BUCKETS = 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 5


class Snapshot(list[Metric]):
    def collect(self) -> list[Metric]:
        return self

    def totals(self, name: str, label: str) -> dict[str, float]:
        found: dict[str, float] = {}
        for sample in (
            sample for metric in self for sample in metric.samples if sample.name == name
        ):
            found[sample.labels[label]] = found.get(sample.labels[label], 0) + sample.value
        return dict(sorted(found.items()))


class Metrics:
    def __init__(self) -> None:
        self._own = CollectorRegistry()
        requests = Counter("ucc_requests", "Requests.", ["route", "status"], registry=self._own)
        seconds = Histogram(
            "ucc_request_seconds", "Latency.", ["route"], buckets=BUCKETS, registry=self._own
        )
        lists = Counter("ucc_lists", "Lists served, by source.", ["source"], registry=self._own)
        # Looking labels up costs more than counting.
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        self._lists = cache(lists.labels)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        self._seconds(route).observe(seconds)

    def count_list(self, sources: set[str]) -> None:
        for source in sources:
            self._lists(source).inc()

    def snapshot(self, state: State | None, ready: bool = True) -> Snapshot:
        return Snapshot(self._collect(state, ready))

    def _collect(self, state: State | None, ready: bool) -> Iterator[Metric]:
        if os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
            yield from MultiProcessCollector(None).collect()
        else:
            yield from self._own.collect()
        yield GaugeMetricFamily("ucc_ready", "1 if /readyz answers 200.", int(ready))
        if state is None:
            return
        age = time.time() - state.model.data.manifest.created
        yield GaugeMetricFamily(
            "ucc_model_age_seconds", "Time since the live model was trained.", age
        )
        yield GaugeMetricFamily(
            "ucc_items_waiting", "Items waiting to be looked at for a refresh.", len(state.waiting)
        )
        yield GaugeMetricFamily(
            "ucc_items_placed", "Items placed since training.", len(state.items.placed)
        )
        yield CounterMetricFamily(
            "ucc_refused_promotions", "Models that a gate refused.", len(state.refusals)
        )
