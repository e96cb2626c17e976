"""How far one more row moves everybody else's lists."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from tests.support.databases import settings_for
from tests.support.shop import ids, open_shop
from tests.support.training import train

VISITOR = "a visitor"


class Effect(NamedTuple):
    kept: float  # the mean share of users' top tens that stays
    visitor_kept: float
    entered: float  # the share of the lists that the row's item is new in


def arbitrary_row(rng, users, items):
    """A valid row, with each field ordinary, absent or at an extreme."""

    def any_of(*choices):
        return choices[rng.integers(len(choices))]

    row = {"user": any_of(any_of(*users), "somebody new"), "item": any_of(any_of(*items), "something new")}
    row["timestamp"] = any_of(None, None, "1970-01-01T00:00:00", "0001-01-01T00:00:00", "2012-06-01T12:00:00")
    if rng.random() < 0.5:
        return row | {"rating": any_of(-1e9, 0.0, 1.0, 3.0, 3.3, 6.0, 10.0, 1e9)}
    event = any_of("purchase", "view", "add_to_cart", "dislike", "refund", "unheard of")
    return row | {"event": event, "quantity": any_of(None, 1e6, -5.0), "order": any_of(None, "odd")}


def lists_after(folder, rows, users):
    """The top tens of these users and of a visitor, from a copy of the installation that takes the rows."""
    with TemporaryDirectory() as scratch:
        with open_shop(settings_for(Path(shutil.copytree(folder, Path(scratch) / "data")))) as shop:
            for start in range(0, len(rows), 10_000):
                shop.post("/ratings", ratings=rows[start : start + 10_000])
            version = train(shop.service).result["version"]
            replies = shop.post("/recommend/batch", users=[*users, VISITOR])["results"]
        assert {reply["model_version"] for reply in replies} == {version}
        return dict(zip([*users, VISITOR], map(ids, replies), strict=True))


def effect(before, after, row):
    others = [user for user in before if user != row["user"]]
    kept = [len(set(before[user]) & set(after[user])) / len(before[user]) for user in others]
    entered = [row["item"] in after[user] and row["item"] not in before[user] for user in others]
    return Effect(float(np.mean(kept[:-1])), kept[-1], float(np.mean(entered)))
