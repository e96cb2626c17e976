import pickle

import numpy as np
import pytest
from pydantic import ValidationError

from models.base import FitError, Run
from models.evaluation.comparison import compare
from models.evaluation.folds import Folds
from models.evaluation.report import build_report
from models.evaluation.study import Study
from models.training.fits import first_fit
from models.training.plan import Plan
from models.training.splits import split
from tests.support.planted import from_rows, planted

KNN = {"cf": {"kind": "item_knn"}}


def folds_of(observations=None, given=None, **study):
    study = Study(**{"models": KNN, **study})
    return Folds(observations or planted(), study.plan(Plan()), study, given)


def run(mapper=map, **study):
    return compare(folds_of(**study), Run(), mapper)


def cells(users, items):
    return set(zip(users.tolist(), items.tolist(), strict=True))


def trained_cells(data):
    return cells(*data.ratings.to_scipy(data.n_items).nonzero())


def test_folds_test_every_row_once_and_never_fit_on_it():
    folds, tested = folds_of(folds=3), []
    for fold in (folds.build(number, 1) for number in range(3)):
        test, validation = (cells(*half.ratings[:2]) for half in (fold.split.test, fold.split.validation))
        assert validation and trained_cells(fold.split.train) == trained_cells(fold.whole) - validation
        assert len(test | trained_cells(fold.whole)) == len(test) + len(fold.whole.profiles.items) == 7500
        tested += test
    assert len(tested) == len(set(tested)) == 7500


@pytest.mark.parametrize("how", ["random", "time", "latest"])
def test_a_split_tests_its_share_and_names_itself(how):
    protocol = run(split=how, test_share=0.3).protocol
    assert protocol.rating.split == protocol.ranking.split == how
    assert protocol.rating.test == pytest.approx(0.3 * 7500, rel=0.06)
    assert protocol.train + protocol.rating.test == 7500


def test_a_time_split_fits_on_the_past_alone():
    fold, times = folds_of(split="time").build(0, 1), np.sort(planted().interactions.times)
    assert fold.split.train.profiles.times.max() < fold.whole.profiles.times.max() <= times[6000]


def test_the_default_study_is_the_report_of_training():
    fit = first_fit(split(planted(), Plan()), Plan(models=KNN).models, Run())
    assert run().model_dump(exclude={"members"}) == build_report(fit, Run()).model_dump(exclude={"members"})


def test_given_rows_are_judged_by_a_fit_on_all_the_others():
    interactions = planted().interactions
    given = interactions.users < 10
    given |= np.arange(interactions.size) % 4 == 0
    means = np.bincount(interactions.items[~given], interactions.values[~given]) / np.bincount(
        interactions.items[~given]
    )
    report = run(given=given, tasks=["rating"], activity_edges=[19])
    assert report.rating["item_mean"].mae == pytest.approx(
        np.abs(means[interactions.items] - interactions.values)[given].mean()
    )
    slices = report.slices.rating.user_activity
    assert [part.label for part in slices] == ["new", "1-18", "19+"]
    assert slices[0].size == 250
    assert (report.protocol.rating.split, report.protocol.ranking.split) == ("files", "none")
    assert report.ranking == {} and report.notes == []


def test_a_grid_reports_every_point_and_blends_the_best():
    report = run(grid={"cf": {"neighbors": [1, 20]}}, folds=2)
    few, many = report.rating["cf(neighbors=1)"], report.rating["cf(neighbors=20)"]
    assert report.rating["cf"] == many and many.rmse < few.rmse
    assert report.differences.rating["cf(neighbors=1)"]["rmse"].interval[0] > 0
    assert report.members["cf(neighbors=1)"].parameters["neighbors"] == 1


def test_a_grid_may_name_a_parameter_or_a_kind():
    models = {**KNN, "by_user": {"kind": "user_knn"}, "bias": {"kind": "bias"}}
    assert list(Study(models=models, grid={"neighbors": [1, 2]}).grid_points()) == ["cf", "by_user"]
    points = Study(grid={"mf": {"factors": [2, 3], "epochs": [5]}}).grid_points()
    assert list(points["mf"]) == ["mf(factors=2, epochs=5)", "mf(factors=3, epochs=5)"]


def test_lists_alone_at_a_chosen_length_on_a_sample():
    short, long = (run(tasks=["ranking"], split="random", k=k, ranked_users=50) for k in (3, 30))
    assert short.rating == {} and short.protocol.ranking.users == 50
    assert short.ranking["cf"].recall < long.ranking["cf"].recall


def test_tasks_sent_to_other_processes_give_the_same_report():
    sent = []

    def mapper(function, tasks):
        for task in tasks:
            sent.append(task)
            remote, argument = pickle.loads(pickle.dumps((function, task)))
            yield pickle.loads(pickle.dumps(remote(argument)))

    study = {"grid": {"neighbors": [3, 9]}, "folds": 2}
    assert run(mapper, **study).model_dump(exclude={"members"}) == run(**study).model_dump(
        exclude={"members"}
    )
    assert len(sent) == 2 * 2 + 2


@pytest.mark.parametrize("study", [{}, {"folds": 5}, {"split": "random", "grid": {"neighbors": [1, 2]}}])
@pytest.mark.parametrize("size", [1, 2, 7])
def test_a_handful_of_ratings_gives_a_report_that_says_so(study, size):
    report = run(observations=from_rows([(row % 3, row // 3, 1 + row % 5) for row in range(size)]), **study)
    assert len(report.notes) == 2


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"folds": 3, "split": "time"}, "drawn at random"),
        ({"folds": 3, "test_share": 0.1}, "test_share"),
        ({"grid": {"mf": {"factors": [1]}}}, "grid.mf: no model"),
        ({"grid": {"cf": {"factors": [1]}}}, "grid.cf.factors"),
        ({"grid": {"cf": {"neighbors": [-1]}}}, "grid.cf.neighbors"),
        ({"grid": {"cf": {"neighbors": list(range(11)), "damping": list(range(10))}}}, "110 points"),
        ({"models": None, "grid": {"cf": {"neighbors": [1]}}}, "name a kind"),
        ({"models": {"hybrid": {"kind": "bias"}}}, "names the blend"),
        ({"models": {"top": {"kind": "popular"}}, "tasks": ["rating"]}, "models.top"),
        ({"rating_scale": [5, 1]}, "low below high"),
    ],
)
def test_a_faulty_study_is_refused_before_it_runs(study, message):
    with pytest.raises(ValidationError, match=message):
        Study(**{"models": KNN, **study})


def test_a_split_by_time_is_refused_where_it_cannot_be_honest():
    with pytest.raises(FitError, match="needs times"):
        folds_of(planted(dated=False), split="latest")
    with pytest.raises(FitError, match="what is predicted"):
        folds_of(split="time", feedback="recency")
