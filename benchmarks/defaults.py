"""The default configuration against its peers. Accuracy is measured through the `medley` command."""

import io
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.datasets import hits_by_user, hold_out, ndcg, rmse
from benchmarks.factors import myfm_1m, myfm_100k
from benchmarks.harness import Peer, in_turn, show, timed
from benchmarks.instance import instance
from models.base import Run
from models.factors.implicit_als import ImplicitAlsConfig
from models.linear.ease import EaseConfig
from models.pipeline.top import top_items

# myFM 0.4.0: Bayesian SVD++, rank 10 (32 on ml-1m), 200 sweeps.
MYFM_RMSE = {"ml-1m": 0.8190, "ml-latest-small": 0.8209, "movietweetings": 1.5219, "filmtrust": 0.7630}
# The hold-out, the lowest rating that is a hit, and the recorded best of irspack's RP3beta, iALS and EASE,
# each tuned on the test rows. None of them reads times.
IRSPACK_NDCG = [
    ("ml-1m", "fifth", 4, 0.377),
    ("citeulike-a", "fifth", None, 0.2545),
    ("ml-100k", "latest", 4, 0.1959),
    ("ml-1m-dated", "latest", 4, 0.1398),
    ("movietweetings", "time", 8, 0.0593),
]
IRSPACK_SETTINGS = {
    "implicit_als": {"n_components": 64, "train_epochs": 15, "alpha0": 0.3, "reg": 0.006},
    "ease": {"reg": 500},
}


def _predict(name, how):
    """The RMSE of held-out ratings, and the share of them inside their intervals."""
    train, test = hold_out(name, how)
    with instance(train) as medley:
        medley.run("train")
        pairs = test._replace(values=test.values * np.nan, times=test.times * np.nan)
        table = pd.read_csv(io.StringIO(medley.run("predict", pairs.write(medley.folder / "pairs.csv"))))
    return rmse(table["rating"], test), 100 * np.mean(
        (table["low"] <= test.values) & (test.values <= table["high"])
    )


def _rank(train, hits):
    with instance(train) as medley:
        medley.run("train")
        table = pd.read_csv(io.StringIO(medley.run("recommend", "--all")))
    items = pd.Series(np.searchsorted(train.item_ids, table["item"]))
    return ndcg(items.groupby(np.searchsorted(train.user_ids, table["user"])).agg(list), hits)


def ratings():
    folds = np.array([_predict("ml-100k", f"u{fold}") for fold in range(1, 6)])
    show("RMSE, ml-100k, mean of five folds", folds[:, 0].mean(), at_most=0.876)
    show("RMSE, ml-100k, u1", folds[0, 0], at_most=0.880)
    show("  inside the interval", folds[:, 1].mean(), at_least=88, at_most=94, unit="%")
    for name, peer in MYFM_RMSE.items():
        error, covered = _predict(name, "tenth")
        show(f"RMSE, {name}, tenth", error, at_most=peer)
        show("  inside the interval", covered, at_least=88, at_most=94, unit="%")


def _irspack_again(train, hits):
    """The best of irspack's runs here on ml-1m, which can beat the recorded figure."""
    with Peer() as peer:
        runs = [
            peer.call("defaults.irspack", *each, train, 4, lists=True) for each in IRSPACK_SETTINGS.items()
        ]
    return round(max(ndcg(lists, hits) for _, lists in runs), 4)


def lists():
    gains = []
    for name, how, liked_from, peer in IRSPACK_NDCG:
        train, test = hold_out(name, how)
        hits = hits_by_user(train, test, liked_from)
        if name == "ml-1m":
            peer = max(peer, _irspack_again(train, hits))
        quality = _rank(train, hits)
        show(f"nDCG@10, {name}, {how}", quality, at_least=peer)
        if how != "fifth":
            gains.append(quality / peer)
    show(
        "nDCG@10 over the peer's, geometric mean of the dated rows",
        np.exp(np.log(gains).mean()),
        at_least=1.25,
        unit="x",
    )


def events():
    train, test = hold_out("ml-100k", "fifth")
    rated = np.random.default_rng(0).random(len(train.values)) < 0.05
    mixed, plain = (
        _rank(train._replace(values=np.where(kept, train.values, np.nan)), hits_by_user(train, test))
        for kept in (rated, False)
    )
    note = f"{mixed:.4f} and {plain:.4f}"
    show("nDCG@10, ml-100k, 95% events over all events", mixed / plain, at_least=0.95, unit="x", note=note)


def ranker_speed():
    """Each kind with its defaults, and `ease` also at half its size, which is enough to reach the peer."""
    train, test = hold_out("ml-1m", "fifth")
    data, hits = train.dataset(), hits_by_user(train, test, 4)

    def compare(label, config):
        theirs = partial(peer.call, "defaults.irspack", config.kind, IRSPACK_SETTINGS[config.kind], train, 4)
        model = config.fit(data, Run())
        lists = top_items(model.score(model.encode(data.profiles)), 10, data.profiles)
        to_reach = round(ndcg(theirs(lists=True)[1], hits), 4)
        show(f"nDCG@10 of {label}, ml-1m, against irspack's", ndcg(lists, hits), at_least=to_reach)
        seconds, peer_seconds, ratio = in_turn(lambda: timed(config.fit, data, Run())[0], lambda: theirs()[0])
        note = f"{peer_seconds:.2f} s and {seconds:.2f} s"
        show("  irspack's fit time over ours", ratio, at_least=2, unit="x", note=note)

    with Peer() as peer:
        compare("implicit_als", ImplicitAlsConfig())
        compare("ease", EaseConfig())
        compare("ease on half the items", EaseConfig(items=data.n_items // 2))


PARTS = [ratings, lists, events, ranker_speed, myfm_100k, myfm_1m]
