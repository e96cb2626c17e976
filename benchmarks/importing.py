"""Imports: the speed from file to SQL, and the wait of a live write meanwhile."""

import sqlite3
import time
from contextlib import closing, suppress
from functools import partial

import numpy as np
import pandas as pd
import psutil

from app.ingest.importing import import_files, open_reader
from app.ingest.options import ImportOptions
from app.service import Service
from benchmarks.generator import generate
from benchmarks.harness import high_water, in_turn, show, timed
from benchmarks.instance import instance
from tests.support.servers import running

COLUMNS = ["user_key", "item_key", "rating", "time"]


def speed():
    """pandas fills the same table, with the same durability, but checks nothing and takes the ids as keys."""
    with instance() as scratch:
        by_user = generate(1_000_000, 6_000, 4_000)
        for order, rows in (("time", in_time_order(by_user)), ("user", by_user)):
            path = rows.write(scratch.folder / f"{order}.csv")
            for through in ("SQLAlchemy", "sqlite3"):
                ours, theirs, ratio = in_turn(
                    partial(_ours, path), partial(_pandas, path, through), warm_up=False
                )
                measure = f"1M ratings in {order} order, against to_sql through {through}"
                show(measure, ratio, at_least=2, unit="x", note=f"{ours:.2f} s and {theirs:.2f} s")


def commands():
    with instance() as medley:
        path = in_time_order(generate(1_000_000, 6_000, 4_000)).write(medley.folder / "ratings.csv")
        for measure in ("medley import of 1M ratings", "  the same file again"):
            seconds, peak = medley.cost("import", "ratings", path)
            show(measure, seconds, unit=" s", note=f"{peak:.2f} GB")
        for suffix in ("csv", "jsonl", "parquet"):
            seconds, peak = medley.cost("export", "ratings", "--output", medley.folder / f"out.{suffix}")
            show(f"medley export as {suffix}", seconds, unit=" s", note=f"{peak:.2f} GB")


def live_writes():
    with instance() as medley, medley.serve(trainer=False) as server:
        path = in_time_order(generate(5_000_000, 40_000, 20_000)).write(medley.folder / "ratings.csv")
        waits, peak = [], 0.0
        with running(medley.settings, "import", "ratings", path) as importer:
            while importer.process.poll() is None:
                with suppress(OSError, IndexError, psutil.Error):  # it may have just ended
                    peak = high_water(importer.process.pid)
                body = {"ratings": [{"user": "live", "item": len(waits), "rating": 5}]}
                seconds, reply = timed(server.client.post, "/ratings", json=body)
                reply.raise_for_status()
                waits.append(seconds)
                time.sleep(0.02)
        assert importer.process.returncode == 0
        note = f"of {len(waits)} writes; median {1000 * np.median(waits):.0f} ms"
        show("Longest live write during an import of 5M", max(waits), at_most=2, unit=" s", note=note)
        show("Peak memory of that import", peak, unit=" GB")


def in_time_order(rows):
    """As a log has them."""
    return rows.take(np.argsort(rows.times, kind="stable"))


def _ours(path):
    with instance() as medley, Service.open(medley.settings) as service:
        reader = open_reader(service.database, "ratings", ImportOptions())
        return timed(import_files, service.database, reader, [path])[0]


def _pandas(path, through):
    def load(target):
        pd.read_csv(path, names=COLUMNS, header=0).to_sql(
            "medley_ratings", target, if_exists="append", index=False
        )

    with instance() as medley, Service.open(medley.settings) as service:
        if through == "sqlite3":
            with closing(sqlite3.connect(service.database.path)) as connection:
                return timed(load, connection)[0]
        with service.database.write() as connection:
            return timed(load, connection)[0]


PARTS = [speed, commands, live_writes]
