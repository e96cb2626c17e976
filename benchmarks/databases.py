"""PostgreSQL beside SQLite over HTTP: lists, single writes, and what a shop sends for a product page.

`MEDLEY_RELEASED` names a checkout of the last release with its `.venv`, to measure against.
`MEDLEY_LOAD=3x5` sets the rounds and the seconds of each load; `1x1` makes a short run.
"""

import os
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

import numpy as np

from benchmarks import datasets
from benchmarks.generator import generate
from benchmarks.harness import show
from benchmarks.instance import instance
from benchmarks.load import page_views, wrk
from benchmarks.serving import ALS, HYBRID, baseline
from tests.support.databases import PostgresServer, find_postgres
from tests.support.servers import on_each_worker

ROUNDS, SECONDS = map(int, os.environ.get("MEDLEY_LOAD", "3x5").split("x"))
RELEASED = os.environ.get("MEDLEY_RELEASED")

VIEW = "/ratings", '{"ratings": [{"user": USER, "item": ITEM, "event": "view"}]}'
FILTER = quote('{"in_stock": true, "price": {"lte": 80}}')
MIX = [VIEW, (f"/recommend/USER?n=10&filter={FILTER}",), ("/similar/items/ITEM",), ("/together/ITEM",)]


def stock(medley, rows):
    """Import these rows and a catalogue with prices and stock, and train the default members."""
    items = [f"{n},Item {n},{n * 37 % 100},{n % 10 > 0}" for n in range(1, rows.item_ids.max() + 1)]
    (medley.folder / "items.csv").write_text("\n".join(["item,title,price,in_stock", *items]))
    medley.run("import", "items", medley.folder / "items.csv")
    medley.run("import", "ratings", rows.write(medley.folder / "ratings.csv"))
    medley.configure(retrain={"enabled": False})
    medley.run("train")


@contextmanager
def stocked(rows):
    """Medley on SQLite, on PostgreSQL with its default durability, and perhaps the release on SQLite."""
    with ExitStack() as stack:
        postgres = stack.enter_context(PostgresServer(find_postgres(), options=""))
        kinds = {"SQLite": {}, "PostgreSQL": {"database_url": postgres.url("postgres")}}
        if RELEASED:
            kinds["the release"] = {"command": [Path(RELEASED) / ".venv" / "bin" / "medley"]}
        instances = {name: stack.enter_context(instance(**options)) for name, options in kinds.items()}
        for medley in instances.values():
            stock(medley, rows)
        yield instances


@contextmanager
def serving(instances, workers=1):
    with ExitStack() as stack:
        servers = {}
        for name, medley in instances.items():
            servers[name] = stack.enter_context(medley.serve_as_shipped(trainer=False, workers=workers))
            with on_each_worker(servers[name], workers):
                pass  # now they are all ready
        yield servers


def compare(label, ours, theirs, at_least):
    """Run two loads in turn, and show the median ratio of their rates."""
    loads = np.array([[load(seconds=SECONDS) for load in (ours, theirs)] for _ in range(ROUNDS)])
    rates, failed = loads[:, :, 0], loads[:, :, 2].sum()
    note = "{:,.0f} and {:,.0f} requests a second, {:.0f} failed".format(*np.median(rates, axis=0), failed)
    ratio = 0 if failed else np.median(rates[:, 0] / rates[:, 1])
    show(label, ratio, at_least=at_least, unit="x", note=note)


def beside_sqlite(label, servers, load):
    ours, sqlite = (partial(load, servers[name].url) for name in ("PostgreSQL", "SQLite"))
    compare(f"{label}: PostgreSQL over SQLite", ours, sqlite, 0.7)


def lists(servers, users, label):
    beside_sqlite(f"lists, {label}", servers, partial(wrk, path=HYBRID, users=users))


def beside_the_release(label, servers, load, at_least):
    if RELEASED:
        ours, release = (partial(load, servers[name].url) for name in ("SQLite", "the release"))
        compare(f"{label}: SQLite over the release", ours, release, at_least)


def mixes(servers, users, items):
    beside_sqlite("the shop's mix", servers, partial(page_views, steps=MIX, users=users, items=items))
    without_together = partial(page_views, steps=MIX[:-1], users=users, items=items)
    beside_the_release("the mix without together", servers, without_together, 1.5)


def one_worker(instances, users, items):
    """The lists come first, while no user has changed since training."""
    with serving(instances) as servers:
        sqlite = servers["SQLite"]
        lists(servers, users, "one worker")
        beside_the_release("lists, one worker", servers, partial(wrk, path=HYBRID, users=users), 1)
        with baseline(sqlite) as url:
            theirs = partial(wrk, url, "/async/%d?n=10", users)
            for name, path, at_least in (("implicit_als", ALS, 2), ("the default hybrid", HYBRID, 1.5)):
                ours = partial(wrk, sqlite.url, path, users)
                compare(f"{name} over implicit's ALS behind FastAPI", ours, theirs, at_least)
        mixes(servers, users, items)
        body = VIEW[1].replace("USER", "%d").replace("ITEM", "%d")
        writes = partial(wrk, path=VIEW[0], users=min(users, items), connections=64, body=body)
        beside_sqlite("single events at 64 connections", servers, writes)


def two_workers(instances, users):
    with serving({name: instances[name] for name in ("SQLite", "PostgreSQL")}, workers=2) as servers:
        lists(servers, users, "two workers")


def ml_1m():
    rows = datasets.hold_out("ml-1m", "fifth")[0]
    with stocked(rows) as instances:
        two_workers(instances, rows.user_ids.max())
        one_worker(instances, rows.user_ids.max(), rows.item_ids.max())


def large_catalogue():
    rows = generate(500_000, 20_000, 200_000)
    with stocked(rows) as instances, serving(instances) as servers:
        beside_the_release("lists", servers, partial(wrk, path=HYBRID, users=rows.shape[0]), 1)
        mixes(servers, *rows.shape)


PARTS = [ml_1m, large_catalogue]
