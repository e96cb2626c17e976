"""Factor models: speed against Cornac and myFM; accuracy on every shape; and folding in."""

from functools import partial

import numpy as np

from benchmarks.datasets import hold_out, rmse
from benchmarks.harness import Peer, in_turn, show, timed
from benchmarks.instance import instance
from models.base import Run
from models.factors.bayesian.model import BayesianMFConfig
from models.factors.mf import MFConfig
from models.kernels.parallel import available_threads

SETS = ("ml-1m", "ml-latest-small", "movietweetings", "filmtrust", "epinions", "jester")
SWEEPS = (10, 15, 20, 30, 40, 60, 80, 120, 200)


def _error(model, data, users, test):
    return rmse(data.spec.clip(model.predict(model.encode(users), test.users, test.items)), test)


def _fit(config, train, test):
    """The seconds and the RMSE. The data set is new each time, so that its cached views are timed too."""
    data = train.dataset()
    seconds, model = timed(config.fit, data, Run())
    return seconds, _error(model, data, data.profiles, test)


def _folds():
    return [hold_out("ml-100k", f"u{number}") for number in range(1, 6)]


def mf_cornac():
    train, test = hold_out("ml-1m", "tenth")
    settings = {"factors": 100, "epochs": 40, "learning_rate": 0.01, "regularization": 0.06}
    ours = partial(_fit, MFConfig(**settings), train, test)
    with Peer() as peer:
        theirs = partial(peer.call, "factors.cornac", train, test, **settings, threads=available_threads())
        seconds, peer_seconds, ratio = in_turn(lambda: ours()[0], lambda: theirs()[0], rounds=5)
        peer_error = rmse(np.clip(theirs()[1], 1, 5), test)
    show(
        "mf fit against Cornac",
        ratio,
        at_least=2,
        unit="x",
        note=f"{seconds:.2f} s against {peer_seconds:.2f} s",
    )
    show("  RMSE, against the peer's", ours()[1], at_most=round(peer_error, 4))


def _against_myfm(name, splits, rank):
    """Each one's full run, and then both stopped by one rule on the first split. Returns myFM's seconds."""

    def ours(rows, sweeps=None):
        return np.median([_fit(BayesianMFConfig(sweeps=sweeps), *rows) for _ in range(3)], axis=0)

    def theirs(rows, sweeps=SWEEPS[-1]):
        seconds, predicted = peer.call("factors.myfm", *rows, rank, sweeps)
        return seconds, rmse(np.clip(predicted, 1, 5), rows[1])

    def stopped(fit):
        """The shortest run that reaches the goal, or else the longest."""
        for sweeps in SWEEPS:
            seconds, error = fit(splits[0], sweeps)
            if error <= goal:
                break
        return seconds, f"{seconds:.2f} s ({sweeps} sweeps, RMSE {error:.4f})"

    with Peer() as peer:
        full = np.array([[fit(rows) for fit in (ours, theirs)] for rows in splits])
        (seconds, error), (peer_seconds, peer_error) = full.mean(axis=0)
        note = f"{seconds:.2f} s against {peer_seconds:.1f} s"
        show(f"bayesian_mf, default fit, against myFM, {name}", peer_seconds / seconds, unit="x", note=note)
        show("  RMSE, against the peer's", error, at_most=round(peer_error, 4))
        # Only a full run is sure to reach a full run's error, so the goal is a little short of both.
        goal = 1.005 * full[0, :, 1].max()
        (short, our_run), (peer_short, their_run) = stopped(ours), stopped(theirs)
    note = f"{our_run} against {their_run}"
    show(f"  both stopped at RMSE {goal:.4f}", peer_short / short, at_least=2, unit="x", note=note)
    return peer_seconds


def myfm_100k():
    _against_myfm("ml-100k", _folds(), rank=10)


def myfm_1m():
    rows = hold_out("ml-1m", "tenth")
    peer_seconds = _against_myfm("ml-1m", [rows], rank=32)
    with instance(rows[0]) as medley:
        seconds = np.median([timed(medley.run, "train")[0] for _ in range(3)])
    note = f"{seconds:.1f} s against {peer_seconds:.0f} s"
    show("medley train against one myFM fit, ml-1m", peer_seconds / seconds, at_least=15, unit="x", note=note)


def accuracy():
    """From the ratings and their times alone."""
    for config in (BayesianMFConfig(), MFConfig()):
        seconds, errors = np.transpose([_fit(config, *fold) for fold in _folds()])
        note = f"{np.median(seconds):.2f} s, u1 {errors[0]:.4f}"
        show(f"{config.kind} RMSE, ml-100k's five folds", errors.mean(), note=note)
        for name in SETS:
            seconds, error = _fit(config, *hold_out(name, "tenth"))
            show(f"{config.kind} RMSE, {name}, tenth", error, note=f"{seconds:.2f} s")


def _folded(config, train, test, turn):
    """Predictions for a tenth of the users who are new, and a tenth with a fifth of their ratings new."""
    group, recent = train.users % 10, np.random.default_rng(turn).random(len(train.users)) < 0.2
    stale = config.fit(train.take(~((group == turn) | (group == turn + 5) & recent)).dataset(), Run())
    users = train.dataset().profiles.as_changed()
    users = users._replace(row=np.where(users.row % 10 == turn, -1, users.row))
    return np.where(test.users % 5 == turn, stale.predict(stale.encode(users), test.users, test.items), 0)


def fold_in():
    """Over five turns, every user is new or changed once. The retrain also learns the items anew."""
    for name in ("ml-100k", "ml-1m", "ml-latest-small", "movietweetings", "filmtrust"):
        train, test = hold_out(name, "tenth")
        data, config = train.dataset(), BayesianMFConfig()
        fresh, new = config.fit(data, Run()), test.users % 10 < 5
        folded = data.spec.clip(sum(_folded(config, train, test, turn) for turn in range(5)))
        for label, asked in (("new", new), ("changed", ~new)):
            rows = test.take(asked)
            loss = rmse(folded[asked], rows) / _error(fresh, data, data.profiles, rows) - 1
            show(f"{name}, {label} users: RMSE over a retrain's", 100 * loss, at_most=1, unit="%")


def requests():
    data = hold_out("ml-1m", "tenth")[0].dataset()
    users = [data.profiles.span(user, user + 1) for user in range(data.n_users)]
    for config in (BayesianMFConfig(), MFConfig()):
        model = config.fit(data, Run())
        steps = {
            "fold one user in": (model.encode, [user.as_changed() for user in users]),
            "score one user": (model.score, [model.encode(user) for user in users]),
        }
        for label, (step, inputs) in steps.items():
            seconds = np.median([timed(step, each)[0] for each in inputs])
            show(f"{config.kind}, ml-1m: {label}", 1e6 * seconds, unit=" µs")


PARTS = [mf_cornac, myfm_100k, myfm_1m, accuracy, fold_in, requests]
