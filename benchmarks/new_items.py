"""Items that have no feedback, with the default configuration and through HTTP."""

import numpy as np
import pandas as pd

from benchmarks.datasets import FOLDER, hits_by_user, load, ndcg
from benchmarks.harness import show, timed
from benchmarks.instance import instance

_USERS_PER_REQUEST = 500


def _lists(server, rows, users, **options):
    """Each user's ten items, with users and items as `rows` numbers them."""
    lists = []
    for start in range(0, len(users), _USERS_PER_REQUEST):
        ids = rows.user_ids[users[start : start + _USERS_PER_REQUEST]].tolist()
        reply = server.client.post("/recommend/batch", json={"users": ids, "n": 10, **options})
        lists += [[int(entry["item"]) for entry in each["items"]] for each in reply.json()["results"]]
    return {user: np.searchsorted(rows.item_ids, items) for user, items in zip(users, lists, strict=True)}


def _measure(stored, at_least):
    """On citeulike-a, the items whose id is 4 modulo 5 lose every row, and are then ranked alone."""
    rows, items = load("citeulike-a"), pd.read_csv(FOLDER / "citeulike-a" / "items.csv").fillna("")
    train, test = rows.cut(rows.item_ids[rows.items] % 5 == 4)
    hits, is_new = hits_by_user(train, test), items["item"] % 5 == 4
    with instance(train) as medley:
        (items if stored == "before" else items[~is_new]).to_csv(medley.folder / "items.csv", index=False)
        medley.run("import", "items", medley.folder / "items.csv")
        medley.run("train")
        with medley.serve(trainer=False) as server:
            if stored == "after":
                batch = {"items": items[is_new].to_dict("records")}
                server.client.post("/items", json=batch).raise_for_status()
                seconds, _ = timed(server.client.get, "/recommend/0")
                show(f"The first list after storing {is_new.sum():,} items", 1000 * seconds, unit=" ms")
            among_new = _lists(server, rows, list(hits), candidates=items["item"][is_new].tolist())
            ordinary = _lists(server, rows, list(hits))
    quality = ndcg(among_new, hits)
    show(f"nDCG@10 of new items, citeulike-a, stored {stored} training", quality, at_least=at_least)
    share = np.mean(rows.item_ids[np.concatenate(list(ordinary.values()))] % 5 == 4)
    show("  their share of ordinary lists", 100 * share, at_least=1, at_most=25, unit="%")


def before_training():
    _measure("before", 0.315)


def after_training():
    _measure("after", 0.28)


PARTS = [before_training, after_training]
