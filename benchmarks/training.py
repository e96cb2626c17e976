"""What surrounds the fits: reading the rows, the wait for a first model, and the gate."""

import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from app.configuration import Configuration
from app.db.keys import ensure_keys
from app.db.reads.histories import read_interactions
from app.db.reads.snapshot import read_snapshot
from app.db.writes.ratings import merge_ratings
from app.records import SECOND
from app.service import Service
from app.training.gate.comparison import Reference, lost_signal
from app.training.gate.gains import measure_gains
from app.training.gate.served import Measured
from benchmarks.datasets import Rows, load
from benchmarks.generator import generate
from benchmarks.harness import show, timed
from benchmarks.instance import instance
from benchmarks.orders import SHOPS, load_shop
from models.base import Run
from models.training.fits import first_fit, second_fit
from models.training.plan import Plan
from models.training.splits import split
from tests.support.databases import PostgresServer, find_postgres, settings_for
from tests.support.servers import wait_for


@contextmanager
def _postgresql_url():
    server = PostgresServer(find_postgres())
    server.start()
    try:
        yield server.url(server.create_database())
    finally:
        server.stop("immediate")
        shutil.rmtree(server.folder)


def _time_reading(label, url, rows):
    with tempfile.TemporaryDirectory() as folder, Service.open(settings_for(Path(folder), url)) as service:
        with service.database.write() as connection:
            ensure_keys(connection, "user", map(str, rows.user_ids))
            ensure_keys(connection, "item", map(str, rows.item_ids))
            micros = rows.times.astype(np.int64) * SECOND
            merge_ratings(connection, rows.users + 1, rows.items + 1, rows.values.astype(float), micros)
        seconds = statistics.median(timed(read_snapshot, service.database)[0] for _ in range(3))
        show(f"{label}: a snapshot of a million ratings", seconds, at_most=1, unit=" s")
        events = Configuration().event_rules
        for size in (5, 200):
            user = int(np.abs(np.bincount(rows.users) - size).argmin()) + 1
            with service.database.read() as connection:
                times = [
                    timed(read_interactions, connection, [user], rows.item_ids, events)[0] for _ in range(500)
                ]
            show(f"{label}: one user's {size} ratings", 1e6 * statistics.median(times), unit=" µs")


def reading():
    rows = generate(1_000_000, 6_000, 4_000)
    _time_reading("SQLite", None, rows)
    if find_postgres():
        with _postgresql_url() as url:
            _time_reading("PostgreSQL", url, rows)


def first_model():
    with instance(load("ml-100k")) as medley:
        started = time.perf_counter()
        with medley.serve() as server:
            wait_for(lambda: server.client.get("/recommend/196").json()["source"] == "personal")
            show("ml-100k: from `medley serve` to a personal list", time.perf_counter() - started, unit=" s")
            [version] = server.client.get("/models").json()["versions"]
            show("  of which the training run", version["seconds"], unit=" s")
        show("ml-100k: `medley train`", timed(medley.run, "train")[0], unit=" s")


class _Retrain:
    """Both fits on some rows, and what the gate says to them."""

    def __init__(self, rows, live=None):
        observations = rows.observations()
        fit = first_fit(split(observations, Plan()), None, Run())
        plan = fit.resolved(Plan())
        gains = measure_gains(fit.validation, fit.hybrid.learned, plan)
        known = np.bincount(rows.users, minlength=observations.n_users) > 1
        self.reference = Reference(gains, plan, lambda: known)
        served = second_fit(observations, plan, fit.hybrid.learned, Run())
        self.objection = Measured.of(fit, has_default_members=True).fault_of(
            *served, str, observations.guests
        ) or (live and lost_signal(gains, live.reference, observations, plan, Run()))


def _purchases(name):
    lines = load_shop(name).earlier
    (users, user_ids), (items, item_ids) = lines.user.factorize(), lines.item.factorize()
    times = lines.time.to_numpy("datetime64[s]").astype(float)
    return Rows(users, items, np.full(len(lines), np.nan), times, user_ids, item_ids)


def gate():
    """Retrain as real data arrives, which the gate should let through, and then on shuffled data."""
    for name in ("ml-100k", "movietweetings", "online-retail"):
        rows, column = (_purchases(name), "items") if name in SHOPS else (load(name), "values")
        by_time, live, held = np.argsort(rows.times, kind="stable"), None, 0
        for share in np.linspace(0.2, 1, 9):
            new = _Retrain(rows.take(by_time[: int(share * len(by_time))]), live)
            held, live = (held + 1, live) if new.objection else (held, new)
        show(f"{name}: sound versions held back, of 9", held, at_most=0)
        shuffled = rows._replace(**{column: np.random.default_rng(0).permutation(getattr(rows, column))})
        show(
            f"{name}: shuffled {column} held back, of 1", bool(_Retrain(shuffled, live).objection), at_least=1
        )


PARTS = [reading, first_model, gate]
