import numpy as np
import pytest
from sklearn.metrics import ndcg_score, root_mean_squared_error

from models.base import Run
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.evaluation.report import build_report
from models.evaluation.summary import summarise
from models.evaluation.tallies import EDGES, GROUPS, Tally
from models.kernels.arrays import owners
from models.pipeline.scorers import RankingBlend
from models.training.fits import first_fit
from models.training.plan import Plan
from models.training.splits import split
from tests.support.planted import from_rows, planted

MEMBERS = {"cf": {"kind": "item_knn"}, "mf": {"kind": "mf", "factors": 4}, "ease": {"kind": "ease"}}


def fitted(observations, models=MEMBERS, **plan):
    plan = Plan(models=models, **plan)
    return first_fit(split(observations, plan), plan.models, Run())


@pytest.fixture(scope="module")
def fit():
    return fitted(planted(600))


@pytest.fixture(scope="module")
def report(fit):
    return build_report(fit, Run())


def weights_of(fit, name, task):
    return getattr(fit.hybrid.learned, task) if name == "hybrid" else {name: 1.0}


def predictions(fit, weights):
    pairs = fit.split.test.ratings
    return fit.hybrid.predict(fit.split.train.profiles, pairs.users, pairs.items, weights)


def test_every_rmse_is_what_scikit_learn_gives_for_the_served_predictions(fit, report):
    assert set(report.rating) == {"hybrid", "cf", "mf", "item_mean", "bias"}
    for name, metrics in report.rating.items():
        predicted = predictions(fit, weights_of(fit, name, "rating"))
        assert metrics.rmse == pytest.approx(
            root_mean_squared_error(fit.split.test.ratings.values, predicted)
        )


@pytest.mark.parametrize("name", ["hybrid", "ease", "mf"])
def test_ndcg_is_what_scikit_learn_gives_for_the_served_scores(fit, report, name):
    test = fit.split.test
    users = fit.split.train.profiles.take(test.users)
    scores = RankingBlend(fit.hybrid, weights_of(fit, name, "ranking")).scores(users)
    scores[owners(test.skipped.indptr), test.skipped.items] = -1e9
    truth = test.hits.to_scipy(scores.shape[1]).toarray() > 0
    assert report.ranking[name].ndcg == pytest.approx(ndcg_score(truth, scores, k=10), abs=1e-6)


def test_the_weight_curve_is_the_blend_of_its_two_members(fit, report):
    (first, second), points = report.weight_curve.between, report.weight_curve.points
    assert [point.weight for point in points] == [step / 100 for step in range(101)]
    assert report.members[first].weights["rating"] >= report.members[second].weights["rating"]
    for point in points[::25]:
        predicted = predictions(fit, {first: point.weight, second: 1 - point.weight})
        assert point.rmse == pytest.approx(root_mean_squared_error(fit.split.test.ratings.values, predicted))


def test_slices_add_up_to_the_whole(report):
    for slices in dict(report.slices.rating).values():
        assert sum(part.size for part in slices) == report.protocol.rating.test
        squares = sum(part.size * part.metrics["mf"]["mse"] for part in slices)
        assert squares / report.protocol.rating.test == pytest.approx(report.rating["mf"].mse)
    assert sum(part.size for part in report.slices.ranking.user_activity) == report.protocol.ranking.users
    assert sum(part.size for part in report.slices.ranking.item_popularity) == report.protocol.ranking.test


def test_planted_taste_is_a_clear_gain_and_shows_in_the_item_map(report):
    assert report.differences.rating["bias"]["rmse"].interval[0] > 0
    assert report.differences.ranking["popular"]["ndcg"].interval[1] < 0
    assert report.notes == []
    assert report.item_map.model == "mf"
    tastes = np.array([item.key % 3 for item in report.item_map.items])
    matrix, alike = np.array(report.item_map.similarities), tastes[:, None] == tastes
    assert matrix[alike].mean() > 0.5 > 0 > matrix[~alike].mean()
    assert np.count_nonzero(np.diff(tastes)) <= 3


def test_members_carry_their_costs_and_learning_curve(report):
    member = report.members["mf"]
    assert member.memory_bytes >= (600 + 80) * 4 * 4
    assert min(member.fit_seconds, member.microseconds_per_list, member.microseconds_per_rating) > 0
    assert member.learning_curve["validation"][0] > min(member.learning_curve["validation"])
    assert report.members["ease"].microseconds_per_rating is None


def test_the_same_seed_gives_the_same_figures_on_any_number_of_threads(report):
    again = build_report(fitted(planted(600)), Run(threads=1))
    assert again.model_dump(exclude={"members"}) == report.model_dump(exclude={"members"})


def test_intervals_cover_the_truth_when_a_users_errors_go_together():
    rng, covered = np.random.default_rng(0), 0
    for seed in range(100):
        # Each of 200 users has ten rows with one absolute error, whose expectation is 1.
        sums = np.zeros((7, GROUPS))
        sums[:, :200] = 10
        sums[2, :200] *= rng.uniform(0, 2, 200)
        tally = Tally(sums, sums[:, :1], sums[:, :1], 0.0)
        low, high = summarise("rating", [{"hybrid": tally}], EDGES, seed).intervals["hybrid"]["mae"]
        covered += low <= 1 <= high
    assert 88 <= covered <= 99


def test_on_pure_noise_no_model_beats_the_mean_by_more_than_its_interval():
    interactions = planted(600).interactions
    noise = interactions._replace(values=np.random.default_rng(0).integers(1, 6, interactions.size))
    fit = fitted(Observations(Interactions.of(*noise), 600, 80), models=None)
    report = build_report(fit, Run())
    of_mean = np.sqrt(np.mean((fit.split.test.ratings.values - fit.split.train.mean_rating) ** 2))
    assert all(intervals["rmse"][1] >= of_mean for intervals in report.intervals.rating.values())


@pytest.mark.parametrize("rows", [[(0, 0, 3)], [(0, 0, 3), (1, 0, 4)]])
def test_too_little_data_is_said_and_not_measured(rows):
    report = build_report(fitted(from_rows(rows), models=None), Run())
    assert report.rating == report.ranking == {}
    assert report.protocol.rating.split == "none"
    assert sum("were not measured" in note for note in report.notes) == 2


def test_few_users_get_figures_but_no_intervals():
    report = build_report(fitted(planted(16)), Run())
    assert report.rating["hybrid"].rmse > 0
    assert report.intervals.rating == report.differences.rating == {}
    assert "too few users" in report.notes[0]


def test_equal_ratings_are_said_to_show_nothing():
    interactions = planted().interactions
    report = build_report(
        fitted(
            Observations(Interactions.of(interactions.users, interactions.items, 3.3), 300, 80), models=None
        ),
        Run(),
    )
    assert report.rating["hybrid"].rmse == pytest.approx(0, abs=1e-6)
    assert "ratings are equal" in report.notes[0]


def test_implicit_feedback_has_lists_only():
    report = build_report(fitted(planted(rated=False), models=None), Run())
    assert report.rating == {}
    assert report.ranking["hybrid"].ndcg > report.ranking["popular"].ndcg
    assert "implicit" in report.notes[0]
