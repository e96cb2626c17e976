"""Every command and every route on a small, a dense and a wide data set, by distance from a floor.

A floor is the work that no design could avoid, measured in the same run from these parts:

- start: a Python that loads numpy, pydantic and SQLAlchemy
- trip: the round trip of `GET /health`
- scan: reading every rating from SQLite by a plain cursor
- commit: one durable SQLite transaction
- score: one numpy pass over 64 numbers an item, or a quarter of it for each user of a batch
- a microsecond for each row that is written out
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from itertools import count

import numpy as np
import pandas as pd

from benchmarks.datasets import load
from benchmarks.harness import timed
from benchmarks.instance import instance
from tests.support.servers import wait_for

SETS = ("filmtrust", "jester", "epinions")
BATCH = 1_000
PER_ROW = 1e-6


def _median(work, rounds=9):
    return statistics.median(timed(work)[0] for _ in range(rounds))


def _floors(medley, rows):
    libraries = [sys.executable, "-c", "import numpy, pydantic.main, sqlalchemy"]
    vectors = np.ones((rows.shape[1], 64), np.float32)
    with closing(sqlite3.connect(medley.settings.data_dir / "medley.db")) as database:
        scan = timed(lambda: sum(1 for _ in database.execute("SELECT * FROM medley_ratings")))[0]
    with (medley.folder / "commit").open("wb", buffering=0) as file:
        commit = _median(lambda: (file.write(bytes(4096)), os.fsync(file)))
    start = _median(lambda: subprocess.run(libraries, check=True), 3)
    return start, scan, commit, _median(lambda: vectors @ vectors[0])


def _commands(medley, rows):
    """`(name, seconds, floor)` for each command."""
    words = {name: medley.folder / f"{name}.csv" for name in ("RATINGS", "PAIRS", "OUT")}
    words |= {"COPY": medley.folder / "copy.db", "USER": rows.user_ids[0]}
    rows.write(words["RATINGS"])
    rows.take(slice(100_000)).write(words["PAIRS"])

    def run(command):
        seconds = timed(medley.run, *(words.get(word, word) for word in command.split()))[0]
        return f"medley {command.removesuffix(' --output OUT')}", seconds

    imported, trained = run("import ratings RATINGS"), run("train")
    start, scan, _, score = _floors(medley, rows)
    members = json.loads(medley.run("evaluate", "--json"))["members"].values()
    yield *imported, start + 2 * scan
    yield *trained, start + scan + 2 * sum(member["fit_seconds"] for member in members)
    floors = {
        "--help": _median(lambda: subprocess.run([sys.executable, "-c", "import typer"], check=True), 3),
        **dict.fromkeys(("config", "migrate", "openapi", "evaluate", "recommend USER"), start),
        "export ratings --output OUT": start + scan,
        "recommend --all --output OUT": start + rows.shape[0] * (score / 4 + 10 * PER_ROW),
        "predict PAIRS --output OUT": start + min(len(rows.users), 100_000) * PER_ROW,
        "backup COPY": start + scan / 4,
        "restore COPY": start + scan / 4,
    }
    if np.prod(rows.shape) < 10**7:
        floors = {"predict --all --output OUT": start + np.prod(rows.shape) * PER_ROW, **floors}
    for command, floor in floors.items():
        # Restoring drops the version, and the routes change the rows, so both come late.
        if command.startswith("restore"):
            yield from _routes(medley, rows)
        yield *run(command), floor


def _requests(rows, version, scan, commit, score):
    """For each request, its body or a function of the round that gives it, and its floor beyond the trip."""
    users = [str(user) for user in rows.user_ids[:BATCH]]
    pairs = [
        {"user": user, "item": str(item)}
        for user, item in zip(users, np.resize(rows.item_ids, BATCH), strict=True)
    ]
    upload = "user,item,rating\nnew,1,3\n"
    reads = """/ready /metrics /docs /openapi.json / /stats /config /hybrid/weights /models /jobs /jobs/1
        /evaluate /evaluate?format=html /items /items?search=x /items/{i} /users /users/{u} /trust /links
        /ratings?user={u} /ratings?item={i} /predict?user={u}&item={i} /recommend"""
    scoring = "/recommend/{u} /similar/items/{i} /together/{i} /similar/users/{u}"
    edge = {"edges": [{"source": "{u}", "target": "{i}"}]}
    return {
        **{f"GET {path}": (None, 0) for path in reads.split()},
        **{f"GET {path}": (None, score) for path in scoring.split()},
        "GET /recommend/{u}?explain=true": (None, 10 * score),
        "GET /export/ratings": (None, scan),
        "POST /recommend": ({"items": ["{i}"]}, score),
        "POST /recommend/batch": ({"users": users}, BATCH * (score / 4 + 10 * PER_ROW)),
        "POST /predict": ({"pairs": pairs}, BATCH * PER_ROW),
        "POST /hybrid/preview": ({"ranking": {"ease": 1}}, 0),
        "PUT /hybrid/weights": ({"ranking": {"ease": 1}}, commit),
        "DELETE /hybrid/weights": (None, commit),
        "POST /ratings": ({"ratings": [{"user": "{u}", "item": "{i}", "rating": 3}]}, commit),
        "DELETE /ratings?user={u}&item={i}": (None, commit),
        "POST /items": ({"items": [{"item": "{i}", "title": "A"}]}, commit),
        "POST /users": ({"users": [{"user": "{u}", "reputation": 1}]}, commit),
        **{f"{method} /items/{{i}}": ({"title": method}, commit) for method in ("PUT", "PATCH")},
        **{f"{method} /users/{{u}}": ({"reputation": len(method)}, commit) for method in ("PUT", "PATCH")},
        **{f"POST /{graph}": (edge, commit) for graph in ("trust", "links")},
        **{f"DELETE /{graph}?source={{u}}&target={{i}}": (None, commit) for graph in ("trust", "links")},
        "PATCH /config": ({"liked_from": 3}, commit),
        f"POST /models/{version}/activate": (None, commit),
        "POST /import/ratings/preview": (upload, 0),
        "POST /import/ratings": (upload, commit),
        "POST /train": ({}, commit),
        "POST /evaluate": ({}, commit),
        "DELETE /jobs/{job}": (None, commit),
        "DELETE /users/{u}": (None, commit),
        "DELETE /items/{i}": (None, commit),
    }


def _routes(medley, rows):
    start, scan, commit, score = _floors(medley, rows)
    started = time.perf_counter()
    with medley.serve(trainer=False) as server:
        yield "medley serve, until /ready", time.perf_counter() - started, start
        client = server.client
        first = timed(client.get, f"/recommend/{rows.user_ids[-1]}")[0]
        trip = _median(lambda: client.get("/health"), 51)
        yield "the first request", first, trip + score
        version = wait_for(lambda: client.get("/models").json()["active"])
        for request, (body, floor) in _requests(rows, version, scan, commit, score).items():
            times = []
            for turn in count():
                text = f"{request} {body if isinstance(body, str) else json.dumps(body)}"
                for mark, value in (
                    ("{u}", rows.user_ids[turn]),
                    ("{i}", rows.item_ids[turn + 20]),
                    ("{job}", turn + 2),
                ):
                    text = text.replace(mark, str(value))
                method, path, content = text.split(" ", 2)
                options = (
                    {"content": content, "headers": {"Content-Type": "application/json"}}
                    if body is not None
                    else {}
                )
                seconds, reply = timed(client.request, method, path, **options)
                assert reply.is_success, f"{request}: {reply.text}"
                times.append(seconds)
                if turn == 8 or sum(times) > 2:
                    break
            yield request.replace(version, "{version}"), statistics.median(times), trip + floor


def everything():
    results = {}
    for name in SETS:
        with instance() as medley:
            results[name] = {
                what: (seconds, seconds / floor) for what, seconds, floor in _commands(medley, load(name))
            }
    table = pd.DataFrame(results)
    worst = table.map(lambda cell: cell[1], na_action="ignore").max(axis=1).sort_values(ascending=False)
    print(f"| Milliseconds (times the floor) | {' | '.join(SETS)} |\n|---{'|--:' * len(SETS)}|")
    for what in worst.index:
        cells = table.loc[what].map(
            lambda cell: f"{1e3 * cell[0]:,.{int(cell[0] < 0.01)}f} ({cell[1]:.1f})", na_action="ignore"
        )
        print(f"| `{what}` | {' | '.join(cells.fillna(''))} |")


PARTS = [everything]
