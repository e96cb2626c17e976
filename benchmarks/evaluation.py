"""Whether the report can be believed, and what reports, studies and tuning cost."""

from contextlib import contextmanager

import pandas as pd

from benchmarks import datasets
from benchmarks.harness import Peer, in_turn, show, timed
from benchmarks.instance import instance
from models.base import Run
from models.evaluation.comparison import compare
from models.evaluation.folds import Folds
from models.evaluation.report import build_report
from models.evaluation.study import Study
from models.training.fits import first_fit
from models.training.plan import Plan
from models.training.splits import split
from models.training.tuning import tune

_BATCH = 500
# The data set, the split, and the lowest rating that is a hit.
CASES = [
    ("ml-100k", "latest", 4),
    ("movietweetings", "time", 8),
    ("ml-100k", "random", 4),
    ("ml-1m", "random", 4),
]


def outside_rmse(client, test):
    users, items = test.user_ids[test.users].tolist(), test.item_ids[test.items].tolist()
    pairs = [{"user": user, "item": item} for user, item in zip(users, items, strict=True)]
    replies = (client.post("/predict", json={"pairs": part}).json() for part in _batches(pairs))
    return datasets.rmse([each["rating"] for reply in replies for each in reply["predictions"]], test)


def outside_ndcg(client, train, test, liked_from):
    hits = datasets.hits_by_user(train, test, liked_from)
    rows = {str(item): row for row, item in enumerate(test.item_ids.tolist())}
    users = test.user_ids[list(hits)].tolist()
    replies = (client.post("/recommend/batch", json={"users": part}).json() for part in _batches(users))
    lists = [
        [rows[entry["item"]] for entry in each["items"]] for reply in replies for each in reply["results"]
    ]
    return datasets.ndcg(dict(zip(hits, lists, strict=True)), hits)


def _batches(entries):
    return (entries[start : start + _BATCH] for start in range(0, len(entries), _BATCH))


def allowed(report, task, metric):
    """The hybrid's interval, widened by 2% of the figure."""
    low, high = report["intervals"][task]["hybrid"][metric]
    margin = 0.02 * report[task]["hybrid"][metric]
    return low - margin, high + margin


def _tenth(name, how):
    """A hold-out of a tenth, which is the report's share."""
    if how != "latest":
        return datasets.hold_out(name, "tenth" if how == "random" else how)
    rows = datasets.load(name)
    return rows.cut(pd.Series(rows.times).groupby(rows.users).rank(method="first", pct=True).to_numpy() > 0.9)


@contextmanager
def _trained(rows, how):
    with instance(rows) as medley:
        medley.configure(evaluation={"split": how})
        medley.run("train")
        with medley.serve() as server:
            yield server.client


def _compare(measure, value, report, task, metric):
    low, high = (round(end, 4) for end in allowed(report, task, metric))
    show(measure, value, at_least=low, at_most=high, note=f"reported {report[task]['hybrid'][metric]:.4f}")


def _agreement(name, how, liked_from):
    train, test = _tenth(name, how)
    with _trained(train, how) as client:
        report, ndcg = client.get("/evaluate").json(), outside_ndcg(client, train, test, liked_from)
        # The report holds ratings out at random, whatever the split.
        if how == "random" and report["rating"]:
            _compare(
                f"{name}, random: RMSE from outside", outside_rmse(client, test), report, "rating", "rmse"
            )
    _compare(f"{name}, {how}: nDCG from outside", ndcg, report, "ranking", "ndcg")
    if how == "random":
        # Rows hidden at random are among the best items left to list: hits for the script, but misses in the
        # report of the Medley that lacks them. A Medley with all rows sets itself the script's task.
        with _trained(datasets.load(name), how) as client:
            _compare(
                "  against the report on all rows", ndcg, client.get("/evaluate").json(), "ranking", "ndcg"
            )


def agreement():
    for case in CASES:
        _agreement(*case)


def five_folds():
    rows = datasets.load("ml-100k")
    study = Study(models={kind: {"kind": kind} for kind in ("mf", "item_knn")}, folds=5, tasks=["rating"])
    errors = {}

    def ours():
        seconds, report = timed(lambda: compare(Folds(rows.observations(), study.plan(Plan()), study), Run()))
        errors["ours"] = report.rating
        return seconds

    def theirs():
        seconds, errors["theirs"] = peer.call("evaluation.five_folds", *rows[:3])
        return seconds

    with Peer() as peer:
        ours()
        own, other, ratio = in_turn(ours, theirs, rounds=2, warm_up=False)
    show(
        "Five folds of ml-100k, against Surprise",
        ratio,
        at_least=10,
        unit="x",
        note=f"{own:.2f} s, {other:.1f} s",
    )
    for name, theirs in errors["theirs"].items():
        show(f"  RMSE of {name}", errors["ours"][name].rmse, at_most=round(theirs, 4))


def report_cost():
    fit = first_fit(split(datasets.load("ml-1m").observations(), Plan()), None, Run())
    seconds = min(timed(build_report, fit, Run())[0] for _ in range(3))
    show("The report on ml-1m", seconds, at_most=1.5, unit=" s")


def tuning():
    plan = Plan(
        models={kind: {"kind": kind} for kind in ("mf", "item_knn", "ease")}, evaluation={"split": "random"}
    )
    start = first_fit(split(datasets.load("ml-100k").observations(), plan), plan.models, Run())
    seconds, tuned = timed(tune, start, plan.models, 20, Run())
    show("Tuning for 20 s on ml-100k takes", seconds, unit=" s")
    for name, fit in (("untuned", start), ("tuned", tuned)):
        report = build_report(fit, Run())
        show(f"  test RMSE, {name}", report.rating["hybrid"].rmse)
        show(f"  test nDCG, {name}", report.ranking["hybrid"].ndcg)


PARTS = [agreement, five_folds, report_cost, tuning]
