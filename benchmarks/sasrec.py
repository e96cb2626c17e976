"""The next item on ml-1m: all of `medley train`, beside a library's SASRec on the same rows and cores."""

import numpy as np

from benchmarks.datasets import Rows, load, ndcg, next_item_hold_out
from benchmarks.harness import Peer, show, timed
from benchmarks.instance import instance
from models.base import Run
from models.neural.next_item import NextItemConfig
from models.pipeline.top import top_items


def _hold_out():
    """Events a day apart: all but each user's last two, all but the last, and the last by user."""
    train, posted, last = next_item_hold_out(load("ml-1m-dated"))
    asked = Rows(*map(np.concatenate, zip(train[:4], posted[:4], strict=True)), *train[4:])
    return train, asked, dict(zip(last.users.tolist(), last.items.tolist(), strict=True))


def _sasrec(most_seconds):
    train, asked, hits = _hold_out()
    # Lists, since the peer's numpy is older than ours.
    columns = [
        [column.tolist() for column in (rows.users, rows.items, rows.times)] for rows in (train, asked)
    ]
    with Peer("rectools") as peer:
        return peer.call("sasrec.curve", *columns, hits, most_seconds)


def alone():
    """`next_item` with its defaults."""
    train, asked, hits = _hold_out()
    data, users = train.dataset(), asked.dataset().profiles
    NextItemConfig().fit(train.take(train.users < 10).dataset(), Run())  # compiles the kernels
    seconds, model = timed(NextItemConfig().fit, data, Run())
    lists = top_items(model.score_profiles(users), 10, users)
    quality = ndcg(lists, {user: {item} for user, item in hits.items()})
    show("nDCG@10 of next_item alone, ml-1m, the next item", quality, at_least=0.185)
    show("  its fit", seconds, at_most=20, unit=" s")
    each = [users.span(user, user + 1) for user in range(users.size)]
    show("  scoring one user", 1e6 * timed(list, map(model.score_profiles, each))[0] / len(each), unit=" µs")


def _beside_training(most_seconds):
    """The peer is stopped on the test rows, which favours it."""
    checks = _sasrec(most_seconds)
    for epochs, seconds, quality in checks:
        show(f"nDCG@10 of SASRec, ml-1m, after {epochs} epochs", quality, note=f"{seconds:.0f} s")
    theirs = max(checks, key=lambda check: check[2])[1]
    with instance(_hold_out()[0]) as medley:
        ours, _ = timed(medley.run, "train")
    note = f"{theirs:.0f} s and {ours:.0f} s"
    show(
        "  its time to the best of those, over `medley train`", theirs / ours, at_least=3, unit="x", note=note
    )


def for_a_while():
    """If the peer is still improving after seven minutes, the ratio is a lower bound."""
    _beside_training(420)


def to_its_best():
    _beside_training(float("inf"))


PARTS = [alone, for_a_while, to_its_best]
