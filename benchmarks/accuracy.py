"""Personal lists against published figures, through the commands and HTTP, with the default configuration."""

import numpy as np
import pandas as pd

from benchmarks.datasets import FOLDER, Rows, hits_by_user, hold_out, load, ndcg, next_item_hold_out
from benchmarks.harness import show, timed
from benchmarks.instance import instance
from benchmarks.orders import load_shop, trained_shop

_PER_REQUEST = 1_000
# ICSRec (Qin and others, 2024) with ids alone, as its repository reports on these same files.
_ICSREC = {"amazon-beauty": 0.0578, "amazon-toys": 0.0657}


def _lists(server, users, **options):
    """By user, the ids of their ten items."""
    lists = []
    for start in range(0, len(users), _PER_REQUEST):
        body = {"users": users[start : start + _PER_REQUEST], **options}
        results = server.client.post("/recommend/batch", json=body).raise_for_status().json()["results"]
        lists += [[entry["item"] for entry in each["items"]] for each in results]
    return dict(zip(users, lists, strict=True))


def _judge(server, rows, hits, **options):
    """The nDCG of hits whose users and items are numbered as in `rows`."""
    hits = {int(rows.user_ids[user]): {str(rows.item_ids[item]) for item in hits[user]} for user in hits}
    return ndcg(_lists(server, list(hits), **options), hits)


def _shop(name, targets):
    shop = load_shop(name)
    later = shop.later.drop_duplicates(["user", "item"])
    again = pd.MultiIndex.from_frame(later[["user", "item"]]).isin(
        pd.MultiIndex.from_frame(shop.earlier[["user", "item"]])
    )
    questions = (
        ("all purchases", later, {"include_seen": True}),
        ("first-time purchases", later[~again], {}),
        ("purchases again", later[again], {"only_seen": True}),
    )
    with trained_shop(name) as medley, medley.serve(trainer=False) as server:
        for (called, bought, options), target in zip(questions, targets, strict=True):
            hits = bought.groupby("user").item.agg(set).to_dict()
            quality = ndcg(_lists(server, list(hits), **options), hits)
            show(f"nDCG@10, {name}, {called}", quality, at_least=target, note=f"{len(hits):,} customers")


def _sequences(name):
    """A file whose lines are a user and then their items in order. The times only give that order."""
    lines = [line.split() for line in (FOLDER / name / "sequences.txt").read_text().splitlines()]
    pairs = np.array([(line[0], item) for line in lines for item in line[1:]], np.int64)
    (user_ids, users), (item_ids, items) = (np.unique(column, return_inverse=True) for column in pairs.T)
    places = np.arange(len(users), dtype=np.float64)
    return Rows(users, items, places * np.nan, places, user_ids, item_ids)


def _next_item(name, target, rows=None, catalogue=False):
    """Train without each user's last two items, post the last but one, and look for the last."""
    train, posted, last = next_item_hold_out(rows or _sequences(name))
    with instance(train) as medley:
        if catalogue:
            medley.run("import", "items", FOLDER / name / "items.csv")
        seconds, _ = timed(medley.run, "train")
        with medley.serve(trainer=False) as server:
            ids = posted.user_ids[posted.users], posted.item_ids[posted.items]
            events = pd.DataFrame({"user": ids[0], "item": ids[1], "timestamp": posted.times.astype(int)})
            for start in range(0, len(events), _PER_REQUEST):
                body = {"ratings": events[start : start + _PER_REQUEST].to_dict("records")}
                server.client.post("/ratings", json=body).raise_for_status()
            quality = _judge(server, train, hits_by_user(train, last))
    called = f"nDCG@10, {name}, the next item, {'with its catalogue' if catalogue else 'ids only'}"
    show(called, quality, at_least=round(target, 4), note=f"trained in {seconds:.0f} s")


def retail():
    _shop("online-retail", (0.385, 0.140, 0.500))


def groceries():
    _shop("complete-journey", (0.438, 0.054, 0.518))


def beauty():
    _next_item("amazon-beauty", 1.05 * _ICSREC["amazon-beauty"])


def beauty_described():
    _next_item("amazon-beauty", 1.15 * _ICSREC["amazon-beauty"], catalogue=True)


def toys():
    _next_item("amazon-toys", 1.05 * _ICSREC["amazon-toys"])


def toys_described():
    _next_item("amazon-toys", 1.15 * _ICSREC["amazon-toys"], catalogue=True)


def films():
    _next_item("ml-1m", 0.190, load("ml-1m-dated"))


def _against(name, how, model, at_least=None):
    train, test = hold_out(name, how)
    hits = hits_by_user(train, test, 4)
    with instance(train) as medley:
        medley.run("train")
        with medley.serve(trainer=False) as server:
            ours, alone = _judge(server, train, hits), _judge(server, train, hits, model=model)
    note = f"{ours:.4f} and {alone:.4f}"
    show(
        f"nDCG@10, {name}, {how}, over that of {model}", ours / alone, at_least=at_least, unit="x", note=note
    )


def returning_users():
    """Most users rate in one sitting, and this asks about the few who come back."""
    _against("ml-1m-dated", "time", "popular", at_least=1)


def hidden_at_random():
    """The weights are learned for what comes next, and this asks about any time."""
    _against("ml-100k", "fifth", "ease")


PARTS = [
    retail,
    groceries,
    beauty,
    beauty_described,
    toys,
    toys_described,
    films,
    returning_users,
    hidden_at_random,
]
