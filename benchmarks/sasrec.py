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


def _sasrec(most_epochs):
    train, asked, hits = _hold_out()
    # Lists, since the peer's numpy is older than ours.
    columns = [
        [column.tolist() for column in (rows.users, rows.items, rows.times)] for rows in (train, asked)
    ]
    with Peer("rectools") as peer:
        return peer.call("sasrec.curve", *columns, hits, most_epochs)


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


def first_epoch():
    """The peer's pace, for those who cannot wait for `to_its_best`."""
    [(_, seconds, quality)] = _sasrec(1)
    show("SASRec, its first epoch", seconds, unit=" s", note=f"nDCG@10 {quality:.4f}")


def to_its_best():
    """The peer is stopped on the test rows, which favours it."""
    epochs, theirs, quality = max(_sasrec(300), key=lambda check: check[2])
    show("nDCG@10 of SASRec at its best, ml-1m, the next item", quality, note=f"after {epochs} epochs")
    with instance(_hold_out()[0]) as medley:
        ours, _ = timed(medley.run, "train")
    note = f"{theirs:.0f} s and {ours:.0f} s"
    show("  its time over that of `medley train`", theirs / ours, at_least=3, unit="x", note=note)


PARTS = [alone, first_epoch, to_its_best]
