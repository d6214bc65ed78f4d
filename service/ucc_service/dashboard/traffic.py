"""Charts of what the service was asked, and of how it answered."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate

from ucc_service.dashboard.charts import Chart
from ucc_service.dashboard.period import Period
from ucc_service.results import counts
from ucc_service.results.counts import LATENCY_BOUNDS, LATENCY_NAMES


def traffic_charts(activity: Iterable[tuple[int, str, int]], period: Period) -> list[Chart]:
    """From rows of an hour, a name and a count. One day is drawn by the hour."""
    if len(period.days) == 1:
        hours_per_step, labels = 1, [f"{hour:02}:00" for hour in range(24)]
    else:
        hours_per_step, labels = 24, period.labels
    by_step = defaultdict[int, Counter[str]](Counter)
    for hour, name, count in activity:
        by_step[(hour - 24 * period.days.start) // hours_per_step][name] += count
    steps = [by_step[step] for step in range(len(labels))]

    def total(*names: str) -> list[float | None]:
        return [sum(step[name] for name in names) for step in steps]

    def milliseconds(quantile: float) -> list[float | None]:
        return [_latency_ms(step, quantile) for step in steps]

    return [
        Chart(
            "Requests",
            labels,
            {"Reads": total(*LATENCY_NAMES), "Writes": total(counts.WRITES)},
            "No requests yet.",
        ),
        Chart(
            "Errors",
            labels,
            {
                "Failed (5xx)": total(counts.FAILED_READS, counts.FAILED_WRITES),
                "Refused (4xx)": total(counts.REFUSED),
            },
            "No errors.",
            is_bad=True,
        ),
        Chart(
            "Read latency",
            labels,
            {"Median": milliseconds(0.5), "99th percentile": milliseconds(0.99)},
            "No reads yet.",
            kind="lines",
            unit=" ms",
            decimals=2,
        ),
        Chart("Events", labels, {"Events": total(counts.EVENTS)}, "No events have been sent."),
    ]


def _latency_ms(step: Counter[str], quantile: float) -> float | None:
    """Interpolated within the bucket that holds the quantile."""
    below = [0, *accumulate(step[name] for name in LATENCY_NAMES)]
    if not below[-1]:
        return None
    rank = quantile * below[-1]
    bucket = bisect_left(below, rank) - 1
    edges = [0, *LATENCY_BOUNDS[:-1], LATENCY_BOUNDS[-2]]
    part = (rank - below[bucket]) / (below[bucket + 1] - below[bucket])
    return 1000 * (edges[bucket] + part * (edges[bucket + 1] - edges[bucket]))
