"""Prometheus metrics. Counts add up over a server's workers, and the rest is read from SQL when scraped."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.db.core.database import Database
from app.db.reads.monitoring import JobGroup, read_gauges
from app.errors import Unavailable
from app.results.daily import Totals, totals_by_scenario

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


def render(database: Database) -> bytes:
    counts: Collector = _this_process
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        counts = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
    return generate_latest(counts) + generate_latest(_Stored(database))


@dataclass
class _Stored(Collector):
    database: Database

    def collect(self) -> Iterator[Metric]:
        try:
            with self.database.snapshot() as connection:
                gauges, results = read_gauges(connection), totals_by_scenario(connection)
        except Unavailable:
            gauges = None
        yield Gauge("medley_database_up", "Whether the database answers.", gauges is not None)
        if gauges is None:
            return
        yield Gauge("medley_ratings", "Stored ratings.", gauges.ratings)
        yield Gauge("medley_events", "Stored events.", gauges.events)
        live = gauges.version is not None and gauges.version.status == "ready"
        yield Gauge("medley_model_live", "Whether a readable version is live.", live)
        yield Gauge("medley_model_held_back", "Whether the newest version was held back.", gauges.held_back)
        yield Gauge("medley_versions_undeleted", "Deleted versions whose files remain.", gauges.undeleted)
        if gauges.version:
            age = time.time() - gauges.version.created_at
            yield Gauge("medley_model_age_seconds", "Time since the active version was trained.", age)
        yield from _job_gauges(gauges.jobs)
        yield from _result_metrics(results)


def _job_gauges(groups: list[JobGroup]) -> Iterator[Gauge]:
    labels = ["kind", "status"]
    counts = Gauge("medley_jobs", "The jobs that GET /jobs lists.", labels=labels)
    ends = Gauge("medley_job_last_finished_timestamp_seconds", "When such a job last ended.", labels=labels)
    for group in groups:
        counts.add_metric([group.kind, group.status], group.count)
        if group.last_finished_at:
            ends.add_metric([group.kind, group.status], group.last_finished_at)
    now = time.time()
    wait = now - min((group.first_created_at for group in groups if group.status == "queued"), default=now)
    yield from (counts, ends, Gauge("medley_job_wait_seconds", "The age of the oldest queued job.", wait))


def _result_metrics(results: dict[str, Totals]) -> Iterator[Metric]:
    """Returns and erasures lower the last two, so they are gauges."""
    lists = CounterMetricFamily("medley_lists", "Lists served, by all servers.", labels=["scenario"])
    events = Gauge("medley_attributed_events", "Rows attributed to lists.", labels=["scenario", "event"])
    value = Gauge("medley_attributed_value", "Money attributed to lists.", labels=["scenario"])
    for scenario, totals in results.items():
        lists.add_metric([scenario], totals.lists)
        value.add_metric([scenario], totals.value)
        for event, count in totals.events.items():
            events.add_metric([scenario, event], count)
    yield from (lists, events, value)
