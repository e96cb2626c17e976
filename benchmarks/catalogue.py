"""The memory of a second worker and, for a million generated items, the cost of a request and a start."""

import json
import statistics
import time
from contextlib import contextmanager
from urllib.parse import quote

import numpy as np
import pandas as pd

from app.db.reads.serving import list_users
from app.service import Service
from app.serving.bulk import open_live
from benchmarks import serving
from benchmarks.generator import generate
from benchmarks.harness import in_turn, show, timed
from benchmarks.instance import instance
from benchmarks.load import stopwatch, wrk
from models.factors.vectors import VectorModel

ROWS, USERS, ITEMS = 2_000_000, 40_000, 1_000_000


@contextmanager
def trained():
    rng, ids = np.random.default_rng(0), np.arange(1, ITEMS + 1)
    items = {
        "item": ids,
        "title": [f"Product {number}" for number in ids],
        "categories": np.char.add("c", rng.integers(200, size=ITEMS).astype(str)),
        "price": rng.integers(100, 20_000, ITEMS) / 100,
        "brand": np.char.add("b", rng.integers(20, size=ITEMS).astype(str)),
        "in_stock": rng.random(ITEMS) < 0.9,
    }
    with instance(generate(ROWS, USERS, ITEMS)) as medley:
        pd.DataFrame(items).to_csv(medley.folder / "items.csv", index=False)
        medley.run("import", "items", medley.folder / "items.csv")
        seconds, peak = medley.cost("train")
        show("Training on a million items", peak, at_most=6, unit=" GB", note=f"{seconds:.0f} s")
        yield medley


def _filtered(user, most):
    conditions = {"price": {"lte": most}, "brand": ["b1", "b2", "b3"], "in_stock": True}
    return f"/recommend/{user}?filter={quote(json.dumps(conditions))}"


def _burst(measure):
    """The median of several, after a pause in which the other side's threads stop spinning."""

    def median():
        time.sleep(0.3)
        return statistics.median(measure() for _ in range(15))

    return median


def request_cost(medley):
    with Service.open(medley.settings) as service:
        live = open_live(service)
        with service.database.read() as connection:
            users = map(int, list_users(connection))
    members = [live.loaded.hybrid.model(name) for name, weight in live.blends.ranking.items() if weight]
    tables = [member.item_vectors for member in members if isinstance(member, VectorModel)]

    def one_pass():
        return timed(lambda: [table @ table[0] for table in tables])[0]

    with medley.serve(trainer=False) as server, stopwatch(server.url) as seconds:
        show("the first request after /ready", seconds(f"/recommend/{next(users)}") * 1e3, unit=" ms")
        for label, path in {
            "no filter": lambda user: f"/recommend/{user}",
            "the usual filter": lambda user: _filtered(user, 50),
            "a filter not seen before": lambda user: _filtered(user, 50 + user / 100),
        }.items():
            ours, theirs, ratio = in_turn(
                _burst(lambda path=path: seconds(path(next(users)))), _burst(one_pass), rounds=5
            )
            note = f"{ours * 1e3:.1f} and {theirs * 1e3:.1f} ms"
            show(f"a list with {label}, over one numpy pass", 1 / ratio, at_most=2, unit="x", note=note)

        def after_a_change(item):
            server.client.patch(f"/items/{item}", json={"attributes": {"price": 1}}).raise_for_status()
            return seconds(_filtered(next(users), 50))

        changed = statistics.median(map(after_a_change, range(1, 22)))
        show("a filtered list just after a price has changed", changed * 1e3, unit=" ms")


def _second_worker(medley, load):
    """A second worker's unshared memory, which is what it adds to the PSS, and the seconds to start."""
    started = time.perf_counter()
    with medley.serve(workers=2, trainer=False) as server:
        seconds = time.perf_counter() - started
        for path in load:
            wrk(server.url, path, 200, seconds=2, connections=64)
        # The other descendant is multiprocessing's small helper.
        two = sorted(process.memory_full_info().uss for process in server.descendants())[-2:]
    return statistics.mean(two), seconds


def workers(medley, *paths):
    """An interpreter is a worker that serves the default members fitted on 5,000 rows."""
    size = sum(file.stat().st_size for file in (medley.settings.data_dir / "versions").rglob("*.npy"))
    load = "/recommend/%d", "/similar/items/%d"
    whole, seconds = _second_worker(medley, (*load, *paths))
    with instance(generate(5_000, 200, 200)) as small:
        small.run("train")
        interpreter, _ = _second_worker(small, load)
    note = f"{(whole - interpreter) / 1e6:.0f} of {size / 1e6:.0f} MB, beyond {interpreter / 1e6:.0f} MB"
    show(
        "a second worker's memory, over the model's size",
        (whole - interpreter) / size,
        at_most=0.25,
        note=note,
    )
    show("from the start of two workers to /ready", seconds, unit=" s")


def million():
    with trained() as medley:
        request_cost(medley)
        workers(medley, _filtered(1, 50).replace("%", "%%"))


def ml_1m():
    with serving.trained() as medley:
        workers(medley)


PARTS = [ml_1m, million]
