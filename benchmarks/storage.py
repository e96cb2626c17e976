"""The routes for stored data, over HTTP, on databases of two sizes. The times are medians."""

import statistics

import numpy as np
import orjson

from app.db.keys import ensure_keys
from app.db.writes.catalogue import upsert_items
from app.db.writes.ratings import merge_ratings
from app.records import MAX_BATCH, SECOND, Item
from app.service import Service
from benchmarks.generator import generate
from benchmarks.harness import show, timed
from benchmarks.instance import instance
from benchmarks.load import wrk
from tests.support.databases import PostgresServer, find_postgres
from tests.support.servers import serve

SMALL, LARGE = (1_000_000, 6_000, 4_000), (25_000_000, 160_000, 60_000)


def fill(settings, n_rows, n_users, n_items):
    rows = generate(n_rows, n_users, n_items)
    columns = rows.users + 1, rows.items + 1, rows.values, (rows.times * SECOND).astype(np.int64)
    with Service.open(settings) as service:
        with service.database.write() as connection:
            ensure_keys(connection, "user", map(str, range(n_users)))
            upsert_items(connection, [Item(item=n, title=f"The story of {n}") for n in range(n_items)])
        for start in range(0, n_rows, 100_000):
            with service.database.write() as connection:
                merge_ratings(connection, *(column[start : start + 100_000] for column in columns))


def time_routes(settings, label, n_users, n_items):
    random = np.random.default_rng(0)

    def ratings(size):
        pairs = random.integers([n_users, n_items], size=(size, 2)).tolist()
        return {"ratings": [{"user": user, "item": item, "rating": 4} for user, item in pairs]}

    def feed():
        return {"items": [{"item": n, "attributes": {"price": random.random()}} for n in range(MAX_BATCH)]}

    with serve(settings, trainer=False) as server:

        def measure(name, method, path, body=None, rounds=5):
            def once(number):
                options = {
                    "content": body and orjson.dumps(body()),
                    "headers": {"Content-Type": "application/json"},
                }
                seconds, reply = timed(server.client.request, method, path.format(number), **options)
                reply.raise_for_status()
                return seconds

            show(f"{label}: {name}", 1000 * statistics.median(map(once, range(rounds))), unit=" ms")

        measure("GET /health, for comparison", "GET", "/health", rounds=200)
        measure("POST one rating", "POST", "/ratings", lambda: ratings(1), rounds=200)
        load = wrk(
            server.url, "/ratings", n_items, body='{"ratings": [{"user": %d, "item": %d, "rating": 4}]}'
        )
        show(f"{label}: the same, 16 at a time", load.rate, unit="/s", note=f"{load.failed:.0f} failed")
        measure("POST 10,000 scattered ratings", "POST", "/ratings", lambda: ratings(MAX_BATCH))
        measure("POST a price for 10,000 items", "POST", "/items", feed)
        measure("GET a user's ratings", "GET", "/ratings?user={}", rounds=50)
        measure("GET an item's ratings", "GET", "/ratings?item={}")
        measure("search titles, no match", "GET", "/items?search=nothing")
        measure("GET /stats", "GET", "/stats")
        measure("erase a user", "DELETE", "/users/{}")
        measure("delete an item", "DELETE", "/items/{}")


def run(n_rows, n_users, n_items, url=None):
    with instance(database_url=url) as medley:
        fill(medley.settings, n_rows, n_users, n_items)
        time_routes(medley.settings, f"{'PostgreSQL' if url else 'SQLite'}, {n_rows:,}", n_users, n_items)


def sqlite():
    run(*SMALL)


def sqlite_large():
    run(*LARGE)


def postgresql(size=SMALL):
    with PostgresServer(find_postgres(), options="") as server:
        run(*size, server.url("postgres"))


def postgresql_large():
    postgresql(LARGE)


PARTS = [sqlite, postgresql, sqlite_large, postgresql_large]
