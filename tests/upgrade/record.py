"""Records what a release stores and answers, for `test_released_data.py`.

Run it with a checkout of the release on the path: `PYTHONPATH=CHECKOUT python record.py FOLDER`.
"""

import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from tests.support.databases import PostgresServer, find_postgres, settings_for
from tests.support.servers import serve, wait_for

N_USERS, N_ITEMS = 60, 30
_PLAIN = ("item_mean", "normal", "group_mean", "bias", "popular", "trending", "user_knn", "item_knn", "ease")
EVERY_KIND = {kind: {"kind": kind} for kind in (*_PLAIN, "sequence", "implicit_als")} | {
    "mf": {"kind": "mf", "factors": 4},
    "bayesian_mf": {"kind": "bayesian_mf", "rank": 4},
}
USERS = ("u0", "u1", "u2", "changed", "nobody")
VISIT = [
    {"item": "i3", "event": "view", "timestamp": 1_700_900_000},
    {"item": "i4", "timestamp": 1_700_900_001},
]


def feedback(rng, rated):
    """Users of one taste, modulo 3, mostly choose its items. Events repeat."""
    rows = []
    for user in range(N_USERS):
        chances = np.where(np.arange(N_ITEMS) % 3 == user % 3, 6.0, 1.0) / np.arange(5, N_ITEMS + 5)
        for item in rng.choice(N_ITEMS, 10, replace=not rated, p=chances / chances.sum()).tolist():
            row = {"user": f"u{user}", "item": f"i{item}", "timestamp": int(1.7e9 + rng.integers(800_000))}
            if rated and rng.random() < 0.9:
                row["rating"] = int(rng.integers(1, 4)) + 2 * (item % 3 == user % 3)
            else:
                row["event"] = str(rng.choice(["purchase", "purchase", "view", "refund", "View"]))
            rows.append(row)
    return rows


def fill(client, rated):
    rng = np.random.default_rng(int(rated))
    items = [
        {"item": f"i{i}", "title": f"{('Tea', 'Saw', 'Mug')[i % 3]} {i}", "categories": [f"c{i % 3}"]}
        | {"attributes": {"price": i, "in_stock": i % 7 > 0}, "hidden": i == 11}
        for i in range(N_ITEMS)
    ]
    configuration = {"default_filter": {"in_stock": True}, "retrain": {"enabled": False}}
    client.post("/items", json={"items": items})
    client.patch("/config", json=configuration | ({"models": EVERY_KIND} if rated else {}))
    client.post("/users", json={"users": [{"user": "u0", "attributes": {"town": "north"}}]})
    client.post("/trust", json={"edges": [{"source": "u0", "target": "u3"}]})
    client.post("/links", json={"edges": [{"source": "i0", "target": "i3"}]})
    client.post("/ratings", json={"ratings": feedback(rng, rated)})
    wait_for(lambda: client.get("/recommend/u0").json()["source"] == "personal", 600)
    if rated:
        client.put("/hybrid/weights", json={"rating": {"mf": 1, "user_knn": 2}})
    # Written after training, so that these are read from SQL and folded in.
    late = [row | {"user": "changed"} for row in feedback(rng, rated)[:10]]
    client.post("/ratings", json={"ratings": [*late, late[0] | {"user": "u2"}]})
    client.post("/items", json={"items": [{"item": "new", "attributes": {"in_stock": True}}]})


def questions(rated):
    for user in USERS:
        for options in ("", "include_seen=true&n=40", "diversity=0.5", "explain=true&n=2", "why_not=i8"):
            yield "GET", f"/recommend/{user}?{options}", None
        yield "POST", "/recommend", {"user": user, "ratings": VISIT}
        if rated:
            yield "GET", f"/predict?user={user}&item=i9", None
            yield "GET", f"/recommend/{user}?rank_by=rating", None
            yield from (("GET", f"/recommend/{user}?model={kind}&n=3", None) for kind in EVERY_KIND)
    for item in ("i0", "i1", "i20"):
        yield "GET", f"/similar/items/{item}", None
        yield "POST", "/recommend", {"items": [item, "i5"]}
    paths = "similar/users/u1 hybrid/weights evaluate models items users trust links ratings?limit=1000"
    yield from (("GET", f"/{path}", None) for path in paths.split())


def record(target, postgres, rated):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        url = postgres and postgres.url(postgres.create_database())
        with serve(settings_for(folder / "data", url)) as server:
            server.client.event_hooks["response"] = [lambda reply: reply.raise_for_status()]
            fill(server.client, rated)
            answers = [
                [method, path, body, server.client.request(method, path, json=body).json()]
                for method, path, body in questions(rated)
            ]
        (folder / "answers.json").write_text(json.dumps(answers))
        if postgres:
            dump = [postgres.binaries / "pg_dump", "--no-owner", "--file", folder / "dump.sql", url]
            subprocess.run(dump, check=True)
        with tarfile.open(target, "w:xz") as archive:
            for path in folder.iterdir():
                archive.add(path, path.name)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    with PostgresServer(find_postgres()) as running:
        for database, postgres_server in (("sqlite", None), ("postgresql", running)):
            for data in ("ratings", "events"):
                record(out / f"{database}-{data}.tar.xz", postgres_server, data == "ratings")
