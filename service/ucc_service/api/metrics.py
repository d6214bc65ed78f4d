"""Prometheus metrics. Counts are summed over workers, and gauges come from the state."""

import os
import time
from collections import defaultdict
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


class Metrics:
    def __init__(self) -> None:
        self._own = CollectorRegistry()
        self._requests = Counter(
            "ucc_requests", "Requests.", ["route", "status"], registry=self._own
        )
        seconds = Histogram(
            "ucc_request_seconds", "Latency.", ["route"], buckets=BUCKETS, registry=self._own
        )
        self._lists = Counter(
            "ucc_lists", "Lists served, by source.", ["source"], registry=self._own
        )
        # Looking labels up, and the library's own counting, would slow each read.
        self._seconds = cache(seconds.labels)
        self._unshared = defaultdict[tuple[Counter, *tuple[object, ...]], int](int)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._unshared[self._requests, route, status] += 1
        self._seconds(route).observe(seconds)

    def count_list(self, sources: set[str]) -> None:
        for source in sources:
            self._unshared[self._lists, source] += 1

    def share(self) -> None:
        """Let the other workers see the latest counts."""
        while self._unshared:
            (counter, *labels), count = self._unshared.popitem()
            counter.labels(*labels).inc(count)

    def snapshot(self, state: State | None, ready: bool = True) -> Snapshot:
        self.share()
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
