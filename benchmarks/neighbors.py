"""Neighbour models: speed against LensKit, Surprise and implicit; accuracy; and memory on awkward shapes."""

import json
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.datasets import Rows, hits_by_user, hold_out, ndcg, rmse
from benchmarks.harness import ROOT, Peer, in_turn, peak_memory, show, timed
from models.base import Run
from models.neighbors.item_knn import ItemKnnConfig
from models.neighbors.user_knn import UserKnnConfig


def _fit_and_predict(config, train, test):
    """The seconds of each, and the RMSE. The data set is new each time, so its cached views are timed too."""
    data = train.dataset()
    fit_seconds, model = timed(config.fit, data, Run())
    seconds, predicted = timed(lambda: model.predict(model.encode(data.profiles), test.users, test.items))
    return fit_seconds, seconds, rmse(data.spec.clip(predicted), test)


def _race(config, peer_call):
    """Ours and a slow peer's `(fit seconds, predict seconds, RMSE)` on ml-1m; the peer runs once."""
    train, test = hold_out("ml-1m", "tenth")
    ours = np.median([_fit_and_predict(config, train, test) for _ in range(4)][1:], axis=0)
    with Peer() as peer:
        *seconds, predicted = peer.call(*peer_call, train[:3], test[:3])
    return ours, (*seconds, rmse(np.clip(predicted, 1, 5), test))


def _user_knn_against(name, *peer_call):
    ours, theirs = _race(UserKnnConfig(), peer_call)
    seconds, peer_seconds = sum(ours[:2]), sum(theirs[:2])
    note = f"{seconds:.2f} s against {peer_seconds:.1f} s"
    show(f"user_knn fit and predict against {name}", peer_seconds / seconds, at_least=10, unit="x", note=note)
    show("  RMSE, against the peer's", ours[2], at_most=round(theirs[2], 4))


def user_knn_lenskit():
    _user_knn_against("LensKit", "neighbors.lenskit", "users", 37)


def user_knn_surprise():
    _user_knn_against("Surprise", "neighbors.surprise_user_knn", 37)


def item_knn_predict():
    ours, theirs = _race(ItemKnnConfig(), ("neighbors.lenskit", "items", 20))
    note = f"{ours[1]:.3f} s against {theirs[1]:.1f} s"
    show("item_knn predict against LensKit", theirs[1] / ours[1], at_least=10, unit="x", note=note)
    show("  RMSE, against the peer's", ours[2], at_most=round(theirs[2], 4))


def item_knn_fit():
    train, _ = hold_out("ml-1m", "tenth")

    def fit(feedback):
        return timed(ItemKnnConfig().fit, train.dataset(feedback=feedback), Run())[0]

    with Peer() as peer:
        for feedback, tables in (("ratings", "both tables"), ("implicit", "the table for lists")):
            theirs = partial(peer.call, "neighbors.implicit_fit", train[:3], 20)
            seconds, peer_seconds, ratio = in_turn(partial(fit, feedback), theirs, rounds=5)
            note = f"{seconds:.3f} s against {peer_seconds:.3f} s"
            show(f"item_knn fit, {tables}, against implicit", ratio, at_least=2, unit="x", note=note)


def five_folds():
    folds = [hold_out("ml-100k", f"u{number}") for number in range(1, 6)]

    def error(config):
        return np.mean([_fit_and_predict(config, *fold)[2] for fold in folds])

    show("item_knn RMSE, ml-100k's five folds", cosine := error(ItemKnnConfig()), at_most=0.921)
    show("  learned, against cosine", error(ItemKnnConfig(similarity="learned")), at_most=round(cosine, 4))
    errors = {name: error(UserKnnConfig(similarity=name)) for name in ("cosine", "pearson", "jaccard")}
    for name, value in {"centered_cosine": error(UserKnnConfig()), **errors}.items():
        show(f"user_knn RMSE, {name}", value)
    within = round(1.01 * min(errors.values()), 4)
    show(
        "user_knn RMSE, sis, within 1% of the other three",
        error(UserKnnConfig(similarity="sis")),
        at_most=within,
    )
    show("user_knn RMSE, sis of what was rated", error(UserKnnConfig(similarity="sis", implication="rated")))


def lists():
    for name, liked_from in (("ml-1m", 4), ("citeulike-a", None)):
        train, test = hold_out(name, "fifth")
        data, hits = train.dataset(), hits_by_user(train, test, liked_from)
        for config in (ItemKnnConfig(), UserKnnConfig()):
            model, top, seconds = config.fit(data, Run()), {}, []
            for user in hits:
                profile = data.profiles.span(user, user + 1)
                took, (scores,) = timed(model.score, model.encode(profile))
                scores[profile.items] = -np.inf
                top[user] = np.argsort(-scores)[:10]
                seconds.append(took)
            note = f"{1e6 * np.median(seconds):.0f} µs to score a user"
            show(f"{config.kind} nDCG@10, {name}", ndcg(top, hits), note=note)


def _tall_rows():
    """307,000 users by 26 categories of unequal popularity, scored from three tastes."""
    rng = np.random.default_rng(0)
    n_users, n_items, n_rows = 307_000, 26, 1_950_000
    chances = rng.lognormal(0, 0.4, (n_users, 1)) / np.arange(2, n_items + 2) ** 0.8
    pairs = np.sort(np.argpartition(rng.random(chances.shape) / chances, n_rows, axis=None)[:n_rows])
    users, items = (part.astype(np.int32) for part in np.divmod(pairs, n_items))
    liking = (rng.normal(size=(n_users, 3))[users] * rng.normal(0, 0.5, (n_items, 3))[items]).sum(axis=1)
    values = np.clip(np.round(rng.normal(3 + liking + rng.normal(0, 0.6, n_users)[users], 0.7)), 1, 5)
    return Rows(
        users,
        items,
        values.astype(np.float32),
        np.full(n_rows, np.nan),
        np.arange(n_users),
        np.arange(n_items),
    )


def tall():
    """The whole recency study as its one command, so its peak bounds that of each method."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, ROOT / "examples/recency.py", _tall_rows().write(f"{folder}/tall.csv")]
        seconds, _ = timed(
            subprocess.run, [*command, "--output", folder], check=True, stdout=subprocess.DEVNULL
        )
        report = json.loads(Path(folder, "report.json").read_text())
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    pairs = report["protocol"]["rating"]["test"]
    show(
        "recency study, 307,000 by 26: peak memory", peak, at_most=2, unit=" GB", note=f"{pairs:,} test pairs"
    )
    show("  whole command", seconds, unit=" s")
    for name, figures in report["rating"].items():
        if member := report["members"].get(name):
            note = f"fit {member['fit_seconds']:.1f} s, {member['microseconds_per_rating']:.1f} µs a pair"
            show(f"  RMSE of {name}", figures["rmse"], note=note)


def wide():
    """A dense matrix would take 327 GB for epinions' items, and 1.8 GB for its users."""
    for config in (ItemKnnConfig(), ItemKnnConfig(similarity="learned"), UserKnnConfig()):
        (fit_seconds, seconds, error), peak = peak_memory(
            _fit_and_predict, config, *hold_out("epinions", "tenth")
        )
        note = f"fit {fit_seconds:.1f} s, predict {seconds:.1f} s, RMSE {error:.4f}"
        show(
            f"{config.kind}, {config.similarity}, epinions: peak memory",
            peak,
            at_most=1.5,
            unit=" GB",
            note=note,
        )


PARTS = [user_knn_lenskit, user_knn_surprise, item_knn_predict, item_knn_fit, five_folds, lists, tall, wide]
