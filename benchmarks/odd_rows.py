"""One odd row is added to a public data set, and a retrain must leave everybody else's lists alone."""

import numpy as np

from benchmarks.datasets import load
from benchmarks.harness import show
from benchmarks.instance import instance
from benchmarks.orders import load_shop
from tests.support.odd_rows import arbitrary_row, effect, lists_after

USERS, ARBITRARY_ROWS = 500, 3


def _measure(name, medley, users, items, known_cases):
    rng = np.random.default_rng(len(items))
    users = rng.choice(np.unique(users), USERS, replace=False).astype(str).tolist()
    items, counts = np.unique(np.asarray(items, str), return_counts=True)
    rare = {"user": "tester", "item": str(items[counts.argmin()])}
    rows = [rare | case for case in known_cases]
    rows += [arbitrary_row(rng, users, items.tolist()) for _ in range(ARBITRARY_ROWS)]
    before = lists_after(medley.settings.data_dir, [], users)
    for row in rows:
        kept, visitor_kept, entered = effect(before, lists_after(medley.settings.data_dir, [row], users), row)
        print(f"{name}, with {row}")
        show("  kept of users' top tens", 100 * kept, at_least=80, unit="%")
        show("  kept of the visitor's", 100 * visitor_kept, at_least=80, unit="%")
        show("  lists that its item enters", 100 * entered, at_most=2, unit="%")


def _films(name):
    rows = load(name)
    with instance(rows) as medley:
        _measure(name, medley, rows.user_ids, rows.item_ids[rows.items], [{"rating": 10.0}])


def ml_100k():
    _films("ml-100k")


def movietweetings():
    _films("movietweetings")


def online_retail():
    shop = load_shop("online-retail")
    with instance() as medley:
        shop.export.to_csv(medley.folder / "orders.csv", index=False)
        medley.run("import", "ratings", medley.folder / "orders.csv")
        cases = [{"event": "purchase"}, {"event": "view"}, {"rating": 3.0}]
        _measure("online-retail", medley, shop.earlier.user, shop.earlier.item, cases)


PARTS = [ml_100k, movietweetings, online_retail]
