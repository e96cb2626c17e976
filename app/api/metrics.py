"""Prometheus metrics. Counts add up over the workers of one server; the rest is read from SQL when scraped."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_LATENCY_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

disable_created_metrics()  # type: ignore[no-untyped-call]
_this_process = CollectorRegistry()
_latency = Histogram(
    "medley_request_duration_seconds",
    "Time from a request's arrival to the end of its reply.",
    ["method", "route", "status"],
    buckets=_LATENCY_BUCKETS,
    registry=_this_process,
)
_answers = Counter(
    "medley_answers", "Lists and predictions, by their source.", ["source"], registry=_this_process
)
# Looking labels up costs more than counting does.
_latency_of = cache(_latency.labels)
_answers_of = cache(_answers.labels)


def time_request(method: str, route: str, status: int, seconds: float) -> None:
    _latency_of(method, route, status).observe(seconds)


def count_answers(source: str, count: int = 1) -> None:
    _answers_of(source).inc(count)


def render_counts() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        return generate_latest(MultiProcessCollector(None))  # type: ignore[no-untyped-call]
    return generate_latest(_this_process)
